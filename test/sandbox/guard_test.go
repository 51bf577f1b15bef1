package sandbox

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestOnlyAnUnprivilegedNamespaceRootIsConfined(t *testing.T) {
	const (
		high     = "         0 2000000000      65536\n"
		rootless = "0 1000 1\n1 100000 65535\n"
		host     = "         0          0 4294967295\n"
	)
	for name, c := range map[string]struct {
		id      identity
		refusal string
	}{
		"a high range":             {identity{high, high, 0, 0, 1}, ""},
		"an ordinary user":         {identity{rootless, rootless, 0, 0, 1}, ""},
		"the real root":            {identity{host, host, 0, 0, 1}, "uid_map: the host's ID 0"},
		"root mapped to itself":    {identity{"0 0 1\n", high, 0, 0, 1}, "uid_map: the host's ID 0"},
		"root under another ID":    {identity{high + "70000 0 1\n", high, 0, 0, 1}, "uid_map: the host's ID 0"},
		"the real root group":      {identity{high, host, 0, 0, 1}, "gid_map: the host's ID 0"},
		"no map yet":               {identity{"", "", 0, 0, 1}, "ID 0 is not mapped"},
		"no root in the map":       {identity{"1 100000 65535\n", high, 0, 0, 1}, "ID 0 is not mapped"},
		"a broken map":             {identity{"0 x 1\n", high, 0, 0, 1}, "cannot read"},
		"a short line":             {identity{"0 1000\n", high, 0, 0, 1}, "cannot read"},
		"the user did not switch":  {identity{high, high, 65534, 0, 1}, "not as the namespace's root"},
		"the group did not switch": {identity{high, high, 0, 65534, 1}, "not as the namespace's root"},
		"the host's processes":     {identity{high, high, 0, 0, 4711}, "not as the first"},
	} {
		t.Run(name, func(t *testing.T) {
			if err := c.id.confined(); c.refusal == "" {
				assert.NoError(t, err)
			} else {
				assert.ErrorContains(t, err, c.refusal)
			}
		})
	}
}

func TestSubordinateRangeIsTheUsersOwnAndLargeEnough(t *testing.T) {
	const text = "bob:100000:65536\nalice:200000:10\nalice:300000:65536\n1002:400000:65536\neve:0:65536\n"
	for _, c := range []struct {
		name      string
		uid, want int
	}{{"alice", 1001, 300000}, {"carol", 1002, 400000}, {"dave", 1003, 0}, {"eve", 1004, 0}} {
		start, ok := subordinateRange(text, c.name, c.uid)
		assert.Equal(t, c.want, start, c.name)
		assert.Equal(t, c.want != 0, ok, c.name)
	}
}
