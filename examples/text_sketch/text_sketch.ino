// Three sonars and two motors, in text mode. Drive it with a policy trained for the same angles:
//   raydrive run POLICY --port auto --format text --unit mm --angles 0,45,-45 --zero clear --velocity-lines --arm
const int TRIGGER[] = {3, 4, 5}, ECHO[] = {14, 15, 16};
const int MOTORS[2][3] = {{9, 7, 8}, {10, 11, 12}};  // Left and right: PWM, forward, back.
const long FULL_MM_S = 800, TRACK_MM = 150;          // Your robot's speed at a duty of 255, and between its wheels.
const int STEP = 32, TOP = 96, SWING = 36;           // Shares of that, out of 255. TOP and SWING limit a velocity too.
const int START_DUTY = 64;                           // Hobby motors stall below this.
const unsigned long WATCHDOG_MS = 230;               // With the longest wait for an echo, under 250.
const int VELOCITY_CHARS = 19;
char line[VELOCITY_CHARS];
int length, speed, swing, sonar;
unsigned long heard, pinged;
bool latched;  // Until a reset, which on an Uno is when the port is next opened.

// A sign and five digits, with a to j for 0 to 9.
bool readNumber(const char *text, long &number) {
    number = 0;
    for (int k = 1; k <= 5; k++) {
        if (text[k] < 'a' || text[k] > 'j') return false;
        number = 10 * number + text[k] - 'a';
    }
    if (text[0] == '-') number = -number;
    return text[0] == '-' || text[0] == '+';
}

// Only a whole line is a command. A terminal may echo our own output back, and that is full of digits.
bool obey() {
    const char c = line[0];
    long forward, right, turn;
    if (length == VELOCITY_CHARS && c == 'V') {
        if (!readNumber(line + 1, forward) || !readNumber(line + 7, right) || !readNumber(line + 13, turn)) return false;
        speed = constrain(forward * 255 / FULL_MM_S, -TOP, TOP);
        swing = constrain(turn * TRACK_MM / 2000 * 255 / FULL_MM_S, -SWING, SWING);
        if (right) swing = right > 0 ? SWING : -SWING;  // It cannot slide, so it turns.
        return true;
    }
    if (length != 1 || (c != 'S' && (c < '0' || c > '4'))) return false;
    swing = SWING * ((c == '3') - (c == '2'));
    if (c == '0' || c == '1' || c == '4') speed = constrain(speed + STEP * ((c == '0') - (c == '1')), STEP, TOP);
    if (c == 'S') speed = 0;
    return true;
}

void setup() {
    Serial.begin(115200);
    for (int pin = 3; pin <= 12; pin++) pinMode(pin, OUTPUT);
}

void loop() {
    if ((speed || swing) && millis() - heard > WATCHDOG_MS) latched = true;
    const int c = Serial.read();
    if (c == '\n' || c == '\r') {
        if (obey()) heard = millis();
        length = 0;
    } else if (c >= 0 && length <= VELOCITY_CHARS) {
        if (length < VELOCITY_CHARS) line[length] = c;
        length++;
    }
    if (latched) speed = swing = 0;
    for (int side = 0; side < 2; side++) {
        const int share = side ? speed - swing : speed + swing, *pin = MOTORS[side];
        digitalWrite(pin[1], share > 0), digitalWrite(pin[2], share < 0);
        analogWrite(pin[0], share ? map(abs(share), 0, 255, START_DUTY, 255) : 0);
    }
    if (millis() - pinged < 33) return;
    pinged = millis();
    digitalWrite(TRIGGER[sonar], HIGH), delayMicroseconds(12), digitalWrite(TRIGGER[sonar], LOW);
    const unsigned long mm = pulseIn(ECHO[sonar], HIGH, 13000) * 343 / 2000;  // 0 is no echo.
    // The brackets keep either end of a line, if it is echoed alone, from being a single digit.
    Serial.print(sonar ? ',' : '<'), Serial.print(mm);
    sonar = (sonar + 1) % 3;
    if (!sonar) Serial.print(">\n");
}
