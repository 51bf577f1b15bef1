package requires_test

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ready.io/readygate/pkg/requires"
)

type annotations = map[string]string

func ExampleFromAnnotations() {
	_, err := requires.FromAnnotations(map[string]string{"ready.io/requires": "crd:a, servcie:db"})
	fmt.Println(err)
	// Output: ready.io/requires: line 1, column 8: unknown kind "servcie"; did you mean "service:db"?
}

func TestFromAnnotations(t *testing.T) {
	crd := []req{{Kind: requires.CRD, Name: "a"}}
	for _, c := range []struct {
		given annotations
		want  requires.Spec
	}{
		{nil, requires.Spec{}},
		{annotations{"already.io/x": "y", "ready.io/verdict": "ready"}, requires.Spec{}},
		{annotations{"ready.io/requires": "crd:a", "ready.io/mode": "init", "ready.io/on-timeout": "fail"}, requires.Spec{Requirements: crd}},
		{annotations{"ready.io/requires": "crd:a", "ready.io/timeout": "0"}, requires.Spec{Requirements: crd, HasTimeout: true}},
		{
			annotations{"ready.io/requires": "crd:a", "ready.io/timeout": "90\n", "ready.io/on-timeout": " Start", "ready.io/stable-for": "5s", "ready.io/mode": "SCHEDULING"},
			requires.Spec{Requirements: crd, Timeout: 90 * time.Second, HasTimeout: true, StartOnTimeout: true, StableFor: 5 * time.Second, Scheduling: true},
		},
	} {
		got, err := requires.FromAnnotations(c.given)
		require.NoError(t, err)
		assert.Equal(t, c.want, got)
	}
}

func TestFromAnnotationsRefuses(t *testing.T) {
	for want, given := range map[string]annotations{
		`ready.io/require: unknown annotation; did you mean "ready.io/requires"?`:     {"ready.io/require": "crd:a"},
		`Ready.io/Requires: unknown annotation; did you mean "ready.io/requires"?`:    {"Ready.io/Requires": "crd:a"},
		`ready.io/onTimeout: unknown annotation; did you mean "ready.io/on-timeout"?`: {"ready.io/onTimeout": "start"},
		`ready.io/\x1b: unknown annotation; use ready.io/requires`:                    {"ready.io/\x1b": ""},
		"ready.io/timeout: there is nothing to wait for":                              {"ready.io/timeout": "5m"},
		"ready.io/requires: no requirement is given":                                  {"ready.io/requires": ""},
		"ready.io/timeout: the value is empty":                                        {"ready.io/requires": "crd:a", "ready.io/timeout": " "},
		`ready.io/timeout: "5 min" is not a duration; did you mean "5m"?`:             {"ready.io/requires": "crd:a", "ready.io/timeout": "5 min"},
		`ready.io/mode: "schedule" is not init or scheduling`:                         {"ready.io/requires": "crd:a", "ready.io/mode": "schedule"},
		"ready.io/stable-for: the wait would always time out":                         {"ready.io/requires": "crd:a", "ready.io/timeout": "5", "ready.io/stable-for": "5s"},
	} {
		_, err := requires.FromAnnotations(given)
		assert.ErrorContains(t, err, want)
	}
}

func TestValidatorErrorsGetAPosition(t *testing.T) {
	_, err := requires.FromAnnotations(annotations{"ready.io/requires": "crd:a\n  pod:b"}, func(r req) error {
		if r.Kind == requires.Pod {
			return errors.New("two\nlines")
		}
		return nil
	})
	assert.EqualError(t, err, `ready.io/requires: line 2, column 3: two\nlines`)
}

func TestParseDuration(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"0": 0, "30": 30 * time.Second, "1.5": 1500 * time.Millisecond, " 5M ": 5 * time.Minute, "1h 30m": 90 * time.Minute, "10\u00a0s": 10 * time.Second,
	} {
		got, err := requires.ParseDuration(text)
		require.NoError(t, err, text)
		assert.Equal(t, want, got, text)
	}
	for text, want := range map[string]string{
		"": "not a duration", "1 30": "not a duration", "1m30": "not a duration", "99999999999999999999": "not a duration", "NaN": "not a duration",
		"-5": "negative", "2 days": `"48h"`, "30secs": `"30s"`,
	} {
		_, err := requires.ParseDuration(text)
		assert.ErrorContains(t, err, want, text)
	}
}
