import numpy as np

from raydrive.hil import Controller
from raydrive.sim import Simulator, load_config
from support.false_zeros import as_in_the_authors_program


def test_the_controller_drives_through_the_false_zeros_of_the_authors_program():
    controller, simulator, faulty = Controller.load("classic"), Simulator(load_config()), []
    for seed in range(2):
        controller.reset()
        scan = simulator.reset([seed])
        while not simulator.ended:
            false = as_in_the_authors_program(simulator)
            faulty.append(false.any())
            controller.act(np.where(false, 0, scan))
            scan = simulator.step(np.array([controller.velocity], np.int16))
        assert simulator.passed[0] == 100
    assert np.mean(faulty) > 0.05
