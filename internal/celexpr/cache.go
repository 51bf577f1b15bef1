package celexpr

import "k8s.io/utils/lru"

// With the limits on an expression, this bounds the cache's memory to a few megabytes.
const cacheEntries = 64

var recent = lru.New(cacheEntries)

type compiled struct {
	expression *Expression
	err        error
}

// Cached is [Compile] for an expression that many objects may share.
func Cached(text string) (*Expression, error) {
	if entry, ok := recent.Get(text); ok {
		known, _ := entry.(compiled)
		return known.expression, known.err
	}
	expression, err := Compile(text)
	if len(text) <= maxLength {
		recent.Add(text, compiled{expression, err})
	}
	return expression, err
}
