package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestReportShowsWhatWentWrongAndRefusesSkippedTests(t *testing.T) {
	const events = `{"Action":"output","Package":"p","Test":"TestGood","Output":"quiet\n"}
{"Action":"pass","Package":"p","Test":"TestGood"}
{"Action":"output","Package":"p","Test":"TestBad","Output":"wrong\n"}
{"Action":"fail","Package":"p","Test":"TestBad"}
{"Action":"output","Package":"p","Test":"TestHangs","Output":"panic: timed out\n"}
{"Action":"fail","Package":"p"}
{"Action":"build-output","Output":"does not compile\n"}
{"Action":"skip","Package":"untested"}
`
	var out strings.Builder
	assert.NoError(t, report(strings.NewReader(events), &out, false))
	assert.Equal(t, "wrong\npanic: timed out\ndoes not compile\n", out.String())

	const skip = `{"Action":"skip","Package":"p","Test":"TestLazy/case"}` + "\n"
	assert.ErrorContains(t, report(strings.NewReader(events+skip), &out, false), "p.TestLazy/case")
}
