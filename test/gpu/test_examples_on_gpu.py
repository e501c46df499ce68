"""The tests of the tutorial's and the everyday ops, with their tensors on the GPU."""

from test_everyday import TestEveryday
from test_tutorial import TestTutorial

__all__ = ["TestEveryday", "TestTutorial"]
