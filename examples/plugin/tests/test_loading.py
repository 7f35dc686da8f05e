import os
import unittest

import tinyrt


class Loading(unittest.TestCase):
    def test_the_plugin_registers(self):
        self.assertEqual(tinyrt.register_plugin(os.environ["TINYRT_PLUGIN_PATH"]), "cuda")

    def test_the_package_comes_from_the_wheel(self):
        self.assertIn("site-packages", tinyrt.__file__)
