package command

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestLastWordsSayWhy(t *testing.T) {
	for name, c := range map[string]struct{ output, want string }{
		"psql": {
			"ERROR:  relation \"orders\" does not exist\nLINE 1: select 1 from orders\n                      ^\n",
			`ERROR:  relation "orders" does not exist | LINE 1: select 1 from orders`,
		},
		"python": {
			"Traceback (most recent call last):\n  File \"check.py\", line 1, in <module>\n    raise KeyError('a')\nKeyError: 'a'\n",
			"Traceback (most recent call last): | KeyError: 'a'",
		},
		"java": {
			"Exception in thread \"main\" a.Failed: start\n\tat a.Main.main(Main.java:3)\nCaused by: java.net.ConnectException: refused\n\tat a.Db.open(Db.java:9)\n\t... 1 more\n",
			`Exception in thread "main" a.Failed: start | Caused by: java.net.ConnectException: refused`,
		},
		"node": {
			"Error: connect ECONNREFUSED\n    at afterConnect (node:net:1) {\n  errno: -111\n}\n\nNode.js v22.1.0\n",
			"Error: connect ECONNREFUSED | Node.js v22.1.0",
		},
		"go": {
			"panic: no schema\n\ngoroutine 1 [running]:\nmain.open()\n\t/a.go:9\nmain.run()\n\t/a.go:6\nmain.main()\n\t/a.go:3\n",
			"panic: no schema | main.open() | main.run() | main.main()",
		},
		"no words":          {"  42\r\n", "42"},
		"nothing":           {"\n", ""},
		"a URL from a file": {"cannot reach postgres://app:hunter2@db", "cannot reach postgres://app:xxxxx@db"},
	} {
		assert.Equal(t, c.want, lastWords(c.output), name)
	}
	assert.LessOrEqual(t, len(lastWords(strings.Repeat("error: "+strings.Repeat("x", 900)+"\n", 9))), 4*maxLine)
}

func TestAPasswordIsHiddenApartFromItsURL(t *testing.T) {
	environment := []string{"URL=postgres://app:hunter%402@db/shop", "DSN=host=db password=swordfish", "KEY=first line\nsecond line"}
	assert.Equal(t, "(part of $(URL)), (part of $(DSN)), (part of $(KEY)) and $(URL)",
		hideValues("hunter@2, swordfish, second line and postgres://app:hunter%402@db/shop", environment, nil))
}
