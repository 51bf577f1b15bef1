package lint_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestReadyWhen(t *testing.T) {
	for _, kind := range []struct{ apiVersion, name string }{{"example.com/v1", "Database"}, {"apps/v1", "Deployment"}, {"v1", "Pod"}} {
		for _, c := range []struct{ annotations, finding, says string }{
			{`ready.io/ready-when: "true"`, "", ""},
			{"ready.io/ready-when: status.up\n    ready.io/failed-when: has(status.error)", "", ""},
			{"ready.io/ready-when: status.phase = 'Up'", "6:26 error InvalidAnnotation", "character 14"},
			{"ready.io/ready-when: |\n      status.up &&\n      phase == 'Up'", "8:26 error InvalidAnnotation", "line 2, character 1"},
			{"ready.io/ready-when: true", "6:26 error NotAString", "quote it"},
			{"ready.io/failed-when: status.down", "6:27 error InvalidAnnotation", "needs ready.io/ready-when"},
			{"ready.io/apply-after: rbac:default-editor", "", ""},
			{"ready.io/apply-after: tcp://db:5432", "6:27 error InvalidAnnotation", "from the machine that applies"},
			{"ready.io/applyAfter: rbac:x", "6:5 error InvalidAnnotation", `did you mean "ready.io/apply-after"`},
			{"ready.io/readyWhen: status.up", "6:5 error InvalidAnnotation", `did you mean "ready.io/ready-when"`},
		} {
			report := mustRun(t, "apiVersion: "+kind.apiVersion+"\nkind: "+kind.name+"\nmetadata:\n  name: x\n  annotations:\n    "+c.annotations+"\n")
			if c.finding == "" {
				assert.Empty(t, report.Findings)
				continue
			}
			require.Equal(t, []string{c.finding + " " + kind.name + "/x"}, summary(report))
			assert.Contains(t, report.Findings[0].Message, c.says)
		}
	}
}
