// Three sonars and two motors, in text mode. Drive it with a policy trained for the same angles:
//   raydrive run POLICY --port auto --format text --unit mm --angles 0,45,-45 --zero clear --arm
const int TRIGGER[] = {3, 4, 5}, ECHO[] = {14, 15, 16};
const int MOTORS[2][3] = {{9, 7, 8}, {10, 11, 12}};  // Left and right: PWM, forward, back.
const int STEP = 32, TOP = 96, SWING = 36;           // Duties, out of 255.
const unsigned long WATCHDOG_MS = 230;               // With the longest wait for an echo, under 250.
int speed, swing, sonar;
unsigned long heard, pinged;
bool latched;  // Until a reset, which on an Uno is when the port is next opened.

void setup() {
    Serial.begin(115200);
    for (int pin = 3; pin <= 12; pin++) pinMode(pin, OUTPUT);
}

void loop() {
    if ((speed || swing) && millis() - heard > WATCHDOG_MS) latched = true;
    const int c = Serial.read();
    if (c == 'S' || (c >= '0' && c <= '4')) heard = millis(), swing = SWING * ((c == '3') - (c == '2'));
    if (c == '0' || c == '1' || c == '4') speed = constrain(speed + STEP * ((c == '0') - (c == '1')), STEP, TOP);
    if (c == 'S' || latched) speed = swing = 0;
    for (int side = 0; side < 2; side++) {
        const int duty = side ? speed - swing : speed + swing, *pin = MOTORS[side];
        digitalWrite(pin[1], duty > 0), digitalWrite(pin[2], duty < 0), analogWrite(pin[0], abs(duty));
    }
    if (millis() - pinged < 33) return;
    pinged = millis();
    digitalWrite(TRIGGER[sonar], HIGH), delayMicroseconds(12), digitalWrite(TRIGGER[sonar], LOW);
    Serial.print(pulseIn(ECHO[sonar], HIGH, 13000) * 343 / 2000);  // Millimetres, or 0 for no echo.
    sonar = (sonar + 1) % 3;
    Serial.print(sonar ? ',' : '\n');
}
