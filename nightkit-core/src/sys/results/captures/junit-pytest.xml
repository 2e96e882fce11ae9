<?xml version="1.0" encoding="utf-8"?><testsuites name="pytest tests"><testsuite name="pytest" errors="2" failures="6" skipped="2" tests="18" time="0.151" timestamp="2026-12-26T19:31:46.511212+00:00" hostname="host"><testcase classname="" name="tests.test_c" time="0.000"><error message="collection failure">ImportError while importing test module '/project/tests/test_c.py'.
Hint: make sure your test modules/packages have valid Python names.
Traceback:
/usr/lib/python3.11/importlib/__init__.py:126: in import_module
    return _bootstrap._gcd_import(name[level:], package, level)
           ^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^
tests/test_c.py:1: in &lt;module&gt;
    import missing_module
E   ModuleNotFoundError: No module named 'missing_module'</error></testcase><testcase classname="tests.test_a" name="test_adds" time="0.001" /><testcase classname="tests.test_a" name="test_fails" time="0.001"><failure message="assert (1 + 1) == 3">def test_fails():
        print("some output")
&gt;       assert 1 + 1 == 3
E       assert (1 + 1) == 3

tests/test_a.py:9: AssertionError</failure></testcase><testcase classname="tests.test_a" name="test_skipped" time="0.000"><skipped type="pytest.skip" message="not today">/project/tests/test_a.py:11: not today</skipped></testcase><testcase classname="tests.test_a" name="test_expected" time="0.000"><skipped type="pytest.xfail" message="known - bug" /></testcase><testcase classname="tests.test_a" name="test_unexpected" time="0.000" /><testcase classname="tests.test_a" name="test_text[a - b]" time="0.001"><failure message="AssertionError: assert 'a - b' != 'a - b'">text = 'a - b'

    @pytest.mark.parametrize("text", ["a - b", "c] - d", __file__])
&gt;   def test_text(text): assert text != "a - b"
                         ^^^^^^^^^^^^^^^^^^^^^^
E   AssertionError: assert 'a - b' != 'a - b'

tests/test_a.py:21: AssertionError</failure></testcase><testcase classname="tests.test_a" name="test_text[c] - d]" time="0.001" /><testcase classname="tests.test_a" name="test_text[/project/tests/test_a.py]" time="0.001" /><testcase classname="tests.test_a" name="test_teardown" time="0.000"><error message="failed on teardown with &quot;RuntimeError: no teardown&quot;">@pytest.fixture
    def broken():
        yield
&gt;       raise RuntimeError("no teardown")
E       RuntimeError: no teardown

tests/test_a.py:26: RuntimeError</error></testcase><testcase classname="tests.test_a.TestSub" name="test_each" time="0.004"><failure message="AssertionError: 2 != 1">self = &lt;test_a.TestSub testMethod=test_each&gt;

    def test_each(self):
        for n in (1, 2):
            with self.subTest(n=n):
&gt;               self.assertEqual(n, 1)
E               AssertionError: 2 != 1

tests/test_a.py:34: AssertionError</failure></testcase><testcase classname="tests.test_a" name="test_parts" time="0.009"><failure message="assert 2 == 1">subtests = &lt;_pytest.subtests.Subtests object at 0x7f12bc88fc10&gt;

    def test_parts(subtests):
        for n in (1, 2):
            with subtests.test("part", n=n):
&gt;               assert n == 1
E               assert 2 == 1

tests/test_a.py:39: AssertionError</failure><failure message="contains 1 failed subtest">contains 1 failed subtest</failure></testcase><testcase classname="tests.test_b" name="test_adds" time="0.000" /><testcase classname="tests.test_b" name="test_fails" time="0.000"><failure message="ValueError: other">&gt;   def test_fails(): raise ValueError("other")
                      ^^^^^^^^^^^^^^^^^^^^^^^^^
E   ValueError: other

tests/test_b.py:2: ValueError</failure></testcase></testsuite></testsuites>