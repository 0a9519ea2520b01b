// A participant of Fast DDS, held to 127.0.0.1 with no multicast, that relays messages as lines of hex.
//   relay DOMAIN [pub|sub TOPIC TYPE QOS]...
// It reads "TOPIC HEX" to publish, and prints "TOPIC HEX" for what it hears, and "TOPIC +" for each new publisher.
#include <fastdds/dds/domain/DomainParticipant.hpp>
#include <fastdds/dds/domain/DomainParticipantFactory.hpp>
#include <fastdds/dds/publisher/DataWriter.hpp>
#include <fastdds/dds/publisher/Publisher.hpp>
#include <fastdds/dds/subscriber/DataReader.hpp>
#include <fastdds/dds/subscriber/SampleInfo.hpp>
#include <fastdds/dds/subscriber/Subscriber.hpp>
#include <fastdds/rtps/transport/UDPv4TransportDescriptor.h>

#include <iostream>

using namespace eprosima::fastdds::dds;
using namespace eprosima::fastrtps::rtps;
using Bytes = std::vector<unsigned char>;

struct Opaque : TopicDataType {
    explicit Opaque(const char *name) {
        setName(name);
        m_typeSize = 65536;
        m_isGetKeyDefined = false;
        auto_fill_type_object(false);
        auto_fill_type_information(false);
    }
    bool serialize(void *data, SerializedPayload_t *payload) override {
        auto &bytes = *static_cast<Bytes *>(data);
        std::copy(bytes.begin(), bytes.end(), payload->data);
        payload->length = bytes.size();
        payload->encapsulation = CDR_LE;
        return true;
    }
    bool deserialize(SerializedPayload_t *payload, void *data) override {
        static_cast<Bytes *>(data)->assign(payload->data, payload->data + payload->length);
        return true;
    }
    std::function<uint32_t()> getSerializedSizeProvider(void *data) override {
        return [data] { return static_cast<Bytes *>(data)->size(); };
    }
    void *createData() override { return new Bytes; }
    void deleteData(void *data) override { delete static_cast<Bytes *>(data); }
    bool getKey(void *, InstanceHandle_t *, bool) override { return false; }
};

struct Printer : DataReaderListener {
    static void print(DataReader *reader, const std::string &text) {
        printf("%s %s\n", reader->get_topicdescription()->get_name().c_str(), text.c_str());
        fflush(stdout);
    }
    void on_subscription_matched(DataReader *reader, const SubscriptionMatchedStatus &status) override {
        if (status.current_count_change > 0) print(reader, "+");
    }
    void on_data_available(DataReader *reader) override {
        Bytes bytes;
        SampleInfo info;
        while (reader->take_next_sample(&bytes, &info) == ReturnCode_t::RETCODE_OK) {
            std::string hex;
            for (auto byte : bytes) hex += {"0123456789abcdef"[byte >> 4], "0123456789abcdef"[byte & 15]};
            if (info.valid_data) print(reader, hex);
        }
    }
};

template <class Qos> Qos qos_for(const std::string &kind) {
    Qos qos;
    qos.reliability().kind = kind == "sensor" ? BEST_EFFORT_RELIABILITY_QOS : RELIABLE_RELIABILITY_QOS;
    qos.durability().kind = kind.rfind("latched", 0) == 0 ? TRANSIENT_LOCAL_DURABILITY_QOS : VOLATILE_DURABILITY_QOS;
    qos.ownership().kind = kind == "exclusive" ? EXCLUSIVE_OWNERSHIP_QOS : SHARED_OWNERSHIP_QOS;
    qos.history().depth = 10;
    qos.data_sharing().off();
    return qos;
}

int main(int count, char **words) {
    auto udp = std::make_shared<eprosima::fastdds::rtps::UDPv4TransportDescriptor>();
    udp->interfaceWhiteList = {"127.0.0.1"};
    Locator_t loopback;
    IPLocator::setIPv4(loopback, 127, 0, 0, 1);
    DomainParticipantQos qos;
    qos.transport().use_builtin_transports = false;
    qos.transport().user_transports = {udp};
    qos.wire_protocol().builtin.metatrafficUnicastLocatorList.push_back(loopback);  // So it has no multicast one.
    qos.wire_protocol().builtin.initialPeersList.push_back(loopback);
    qos.wire_protocol().default_unicast_locator_list.push_back(loopback);
    auto participant = DomainParticipantFactory::get_instance()->create_participant(atoi(words[1]), qos);
    auto publisher = participant->create_publisher(PUBLISHER_QOS_DEFAULT);
    auto subscriber = participant->create_subscriber(SUBSCRIBER_QOS_DEFAULT);

    Printer printer;
    std::map<std::string, DataWriter *> writers;
    for (char **it = words + 2; it < words + count; it += 4) {
        if (participant->find_type(it[2]).empty()) TypeSupport(new Opaque(it[2])).register_type(participant);
        auto topic = participant->create_topic(it[1], it[2], TOPIC_QOS_DEFAULT);
        auto writing = qos_for<DataWriterQos>(it[3]);
        // By default, a late subscriber waits up to three seconds for what was latched.
        if (it[3] != std::string("latched_as_usual")) writing.reliable_writer_qos().times.heartbeatPeriod = {0, 50000000};
        if (it[0] == std::string("pub")) writers[it[1]] = publisher->create_datawriter(topic, writing);
        else subscriber->create_datareader(topic, qos_for<DataReaderQos>(it[3]), &printer);
    }
    for (std::string topic, hex; std::cin >> topic >> hex;) {
        Bytes bytes;
        auto digit = [&](size_t at) { return hex[at] <= '9' ? hex[at] - '0' : hex[at] - 'a' + 10; };
        for (size_t at = 0; at < hex.size(); at += 2) bytes.push_back(digit(at) << 4 | digit(at + 1));
        writers.at(topic)->write(&bytes);
    }
    participant->delete_contained_entities();
    DomainParticipantFactory::get_instance()->delete_participant(participant);
}
