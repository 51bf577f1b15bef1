package gates

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestOnlyWhatCannotHaveTheNameGoesUndecoded(t *testing.T) {
	mentions := MayMention("editor", "system:serviceaccounts:team")
	for subject, wanted := range map[string]bool{
		`{"kind":"ServiceAccount","name":"editor"}`:                     true,
		`{"kind":"ServiceAccount","name":"editor","namespace":"other"}`: true,
		`{"kind":"ServiceAccount","name":"\u0065ditor"}`:                true,
		`{"kind":"User","name":"system:serviceaccount:team:editor"}`:    true,
		`{"kind":"Group","name":"system:serviceaccounts:team"}`:         true,
		`{"kind":"Group","name":"system:serviceaccounts:team-b"}`:       false,
		`{"kind":"ServiceAccount","name":"editors","namespace":"team"}`: false,
	} {
		assert.Equal(t, wanted, mentions([]byte(`{"subjects":[`+subject+`]}`)), subject)
	}
}
