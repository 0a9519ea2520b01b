"""These only look at the configuration. No test joins a domain with any but the one for 127.0.0.1."""

from xml.etree import ElementTree

import pytest

from raydrive.hil import RosSettings
from raydrive.hil.ros.settings import network_config
from raydrive.sim.errors import InputError


def network(**environment):
    ours, _, theirs = network_config(environment).partition(",")
    tree = ElementTree.fromstring(ours)
    interfaces, peers = ([it.get("address") for it in tree.iter(tag)] for tag in ("NetworkInterface", "Peer"))
    return interfaces, tree.findtext(".//AllowMulticast"), peers, theirs


def test_the_network_follows_ross_variables():
    assert network_config({}) == network_config({"ROS_LOCALHOST_ONLY": "0"}) == ""
    assert network_config({"CYCLONEDDS_URI": "mine.xml", "ROS_AUTOMATIC_DISCOVERY_RANGE": "SUBNET"}) == "mine.xml"
    loopback = ["127.0.0.1"], "false", ["127.0.0.1"], ""
    assert network(ROS_LOCALHOST_ONLY="1", ROS_STATIC_PEERS="robot", CYCLONEDDS_URI="mine.xml") == loopback
    assert network(ROS_AUTOMATIC_DISCOVERY_RANGE="LOCALHOST") == network(ROS_AUTOMATIC_DISCOVERY_RANGE="?") == loopback
    with_peers = network(ROS_AUTOMATIC_DISCOVERY_RANGE="LOCALHOST", ROS_STATIC_PEERS='robot; a"<b')
    assert with_peers == ([], "false", ["127.0.0.1", "robot", 'a"<b'], "")
    assert network(ROS_STATIC_PEERS="robot", CYCLONEDDS_URI="mine.xml") == ([], None, ["robot"], "mine.xml")
    with pytest.raises(InputError, match="is OFF"):
        network_config({"ROS_AUTOMATIC_DISCOVERY_RANGE": "OFF"})


def test_the_domain_and_the_names():
    assert [RosSettings().domain_id(it) for it in ({}, {"ROS_DOMAIN_ID": ""}, {"ROS_DOMAIN_ID": "42"})] == [0, 0, 42]
    assert RosSettings(domain=0).domain_id({"ROS_DOMAIN_ID": "42"}) == 0
    for bad in "233", "-1", "x":
        with pytest.raises(InputError, match="ROS_DOMAIN_ID must be"):
            RosSettings().domain_id({"ROS_DOMAIN_ID": bad})
    assert [RosSettings("/tb/").topic(name) for name in ("scan", "/scan", "a/b")] == ["/tb/scan", "/scan", "/tb/a/b"]
    with pytest.raises(InputError, match="--scan-topic takes a ROS name"):
        RosSettings(scan_topic="my scan")
