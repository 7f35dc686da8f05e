import os
import unittest

import tinyrt
from parameterized import parameterized


class Operators(unittest.TestCase):
    @parameterized.expand([(1,), (256,), (1000,)])
    def test_relu_agrees_with_the_cpu(self, count):
        provider = tinyrt.register_plugin(os.environ["TINYRT_PLUGIN_PATH"])
        values = [float(i - count // 2 - 1) for i in range(count)]
        self.assertEqual(tinyrt.relu(values, provider), tinyrt.relu(values))
