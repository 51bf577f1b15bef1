package budget

// What decoding takes, in bytes. An object becomes a map, or a struct as large as a container's. Any other
// value takes a place in a slice, which is copied as it grows.
const (
	perByte   = 3
	perObject = 400
	perValue  = 48
)

// Weigh estimates the memory that JSON takes while it is decoded. That goes by its values more than by its length.
func Weigh(json []byte) int {
	bytes := perByte * len(json)
	inString := false
	for i := 0; i < len(json); i++ {
		switch c := json[i]; {
		case c == '"':
			inString = !inString
		case c == '\\':
			i++
		case inString:
		case c == '{':
			bytes += perObject
		case c == ',' || c == '[':
			bytes += perValue
		}
	}
	return bytes
}

// WeighStrings is the memory of labels or annotations.
func WeighStrings(m map[string]string) (bytes int) {
	const perEntry = 64
	for key, value := range m {
		bytes += perEntry + len(key) + len(value)
	}
	return bytes
}
