package servingcert

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestWhenTheOfferedCertificateIsServed(t *testing.T) {
	oldCA, otherCA := newCA(t, time.Hour), newCA(t, 2*time.Hour)
	old := &credential{newLeaf(t, oldCA, hostName), oldCA.Leaf}
	renewed := &credential{newLeaf(t, oldCA, hostName), oldCA.Leaf}
	rotated := &credential{newLeaf(t, otherCA, hostName), otherCA.Leaf}
	type step struct {
		second          int
		trusted, served bool
	}
	for name, c := range map[string]struct {
		served, offered *credential
		steps           []step
	}{
		"the first one at once":                {nil, rotated, []step{{0, false, true}}},
		"a new CA once trusted for long":       {old, rotated, []step{{0, false, false}, {60, true, false}, {69, true, false}, {70, true, true}}},
		"a break in trust restarts the wait":   {old, rotated, []step{{0, true, false}, {9, false, false}, {10, true, false}, {20, true, true}}},
		"an untrusted CA only at expiry":       {old, rotated, []step{{0, false, false}, {3500, false, false}, {3700, false, true}}},
		"a renewal whatever caBundle may hold": {old, renewed, []step{{0, false, false}, {10, false, true}}},
	} {
		t.Run(name, func(t *testing.T) {
			start, r := time.Now(), rotation{served: c.served}
			for _, s := range c.steps {
				r.offer(c.offered)
				r.advance(start.Add(time.Duration(s.second)*time.Second), s.trusted, 10*time.Second)
				assert.Equal(t, s.served, r.served == c.offered, "at %d s", s.second)
				assert.True(t, r.neededCAs().has(r.served.ca) && r.neededCAs().has(c.offered.ca))
			}
		})
	}
}

func TestBundleDropsOtherCAsOnlyWhenQuiet(t *testing.T) {
	mine, theirs := newCA(t, time.Hour).Leaf, newCA(t, time.Hour).Leaf
	for name, c := range map[string]struct {
		have, want     bundle
		quiet, changed bool
	}{
		"adds beside another":     {have: bundle{theirs}, want: bundle{theirs, mine}, changed: true},
		"never adds and drops":    {have: bundle{theirs}, quiet: true, want: bundle{theirs, mine}, changed: true},
		"keeps another meanwhile": {have: bundle{theirs, mine}, want: bundle{theirs, mine}},
		"drops it when quiet":     {have: bundle{theirs, mine}, quiet: true, want: bundle{mine}, changed: true},
		"leaves a right one":      {have: bundle{mine}, quiet: true, want: bundle{mine}},
	} {
		next, changed := c.have.next(bundle{mine}, c.quiet)
		assert.Equal(t, c.want, next, name)
		assert.Equal(t, c.changed, changed, name)
	}
}
