import unittest
from xml.etree import ElementTree

from harness import report
from harness.bench import PAGE, PARTS
from harness.kernels import BASIC, KERNELS, Timing


def row(name, own, peers, first=1):
    return report.Row(name, [Timing(own, first, 0)], [Timing(peer, 5, 0) for peer in peers])


ROWS = [row("saxpy", 1, [9, 2]), row("hash", 1, [8, 20]), row("transpose", 4, [2, 3], first=6)]


class Reports(unittest.TestCase):
    def test_each_group_is_held_against_the_fastest_peer_of_each_row(self):
        lines = [" ".join(line.split()) for line in report.summary(ROWS, ["Own"]).splitlines()]
        self.assertIn("| Basic (2) | Own | 4.00 | 2.00 (`saxpy`) |", lines)
        self.assertIn("| Further (1) | Own | 0.50 | 0.50 (`transpose`) |", lines)
        self.assertTrue(lines[-1].endswith("on 2 of 3 rows; not on `transpose`."))

    def test_bars_are_as_long_as_the_logarithms_of_the_speedups(self):
        bars = ElementTree.fromstring(report.chart(ROWS, ["Own"])).findall("{*}rect[@x]")
        self.assertEqual([float(bar.attrib["width"]) for bar in bars], [420, 140, 140])

    def test_results_replace_only_their_own_part_of_a_page(self):
        page = "a\n<!-- x -->\nold\n<!-- end -->\nb\n<!-- y -->\nkept\n<!-- end -->\n"
        self.assertEqual(report.with_results(page, "x", "new"), page.replace("old", "\nnew\n"))

    def test_the_manual_has_a_place_for_every_part(self):
        for name in ("hardware", *PARTS):
            self.assertIn("new results", report.with_results(PAGE.read_text(), name, "new results"))

    def test_every_basic_kernel_exists(self):
        self.assertLessEqual(set(BASIC), set(KERNELS))
