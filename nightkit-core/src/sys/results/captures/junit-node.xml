<?xml version="1.0" encoding="utf-8"?>
<testsuites>
	<testsuite name="sums" time="0.044357" disabled="0" errors="0" tests="4" failures="1" skipped="1" hostname="host">
		<testcase name="adds" time="0.018834" classname="test"/>
		<testcase name="adds" time="0.000308" classname="test"/>
		<testcase name="fails" time="0.022769" classname="test" failure="Expected values to be strictly equal:2 !== 3">
			<failure type="testCodeFailure" message="Expected values to be strictly equal:2 !== 3">
[Error [ERR_TEST_FAILURE]: Expected values to be strictly equal:

2 !== 3
] {
  code: 'ERR_TEST_FAILURE',
  failureType: 'testCodeFailure',
  cause: AssertionError [ERR_ASSERTION]: Expected values to be strictly equal:
  
  2 !== 3
  
      at TestContext.&lt;anonymous> (/project/a.test.js:5:30)
      at Test.runInAsyncScope (node:async_hooks:206:9)
    generatedMessage: true,
    code: 'ERR_ASSERTION',
    actual: 2,
    expected: 3,
    operator: 'strictEqual'
  }
}
			</failure>
		</testcase>
		<testcase name="skipped" time="0.000248" classname="test">
			<skipped type="skipped" message="true"/>
		</testcase>
	</testsuite>
	<testsuite name="hooked" time="0.000301" disabled="0" errors="0" tests="1" failures="1" skipped="0" hostname="host">
		<testcase name="hidden" time="0.000000" classname="test" failure="test did not finish before its parent and was cancelled">
			<failure type="cancelledByParent" message="test did not finish before its parent and was cancelled">
[Error [ERR_TEST_FAILURE]: test did not finish before its parent and was cancelled] { code: 'ERR_TEST_FAILURE', failureType: 'cancelledByParent', cause: 'test did not finish before its parent and was cancelled' }
			</failure>
		</testcase>
	</testsuite>
	<testcase name="adds" time="0.010598" classname="test"/>
	<testcase name="planned #1" time="0.000461" classname="test" failure="x">
		<skipped type="todo" message="true"/>
		<failure type="testCodeFailure" message="x">
[Error [ERR_TEST_FAILURE]: x] {
  code: 'ERR_TEST_FAILURE',
  failureType: 'testCodeFailure',
  cause: Error: x
      at TestContext.&lt;anonymous> (/project/b.test.js:3:46)
      at Test.runInAsyncScope (node:async_hooks:206:9)
}
		</failure>
	</testcase>
	<testcase name="/project/c.test.js" time="0.558196" classname="test" failure="test failed">
		<failure type="testCodeFailure" message="test failed">
[Error: test failed] { code: 'ERR_TEST_FAILURE', failureType: 'testCodeFailure', cause: 'test failed', exitCode: 1, signal: null }
		</failure>
	</testcase>
	<!-- tests 8 -->
	<!-- suites 2 -->
	<!-- pass 3 -->
	<!-- fail 2 -->
	<!-- cancelled 1 -->
	<!-- skipped 1 -->
	<!-- todo 1 -->
	<!-- duration_ms 2100.931221 -->
</testsuites>
