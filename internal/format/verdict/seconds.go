package verdict

import (
	"strings"
	"time"
)

// afterPrefix starts the message of a ready item that was waited for. To earlier releases it is only a message.
const afterPrefix = "after "

// Seconds is how long something was waited for.
type Seconds float64

// SecondsOf rounds to a step, but not down to nothing.
func SecondsOf(d, step time.Duration) Seconds {
	return Seconds(float64(max(d.Round(step), step).Milliseconds()) / 1000)
}

func (s Seconds) String() string {
	return time.Duration(float64(s) * float64(time.Second)).Round(time.Millisecond).String()
}

func parseAfter(message string) (Seconds, bool) {
	text, found := strings.CutPrefix(message, afterPrefix)
	d, err := time.ParseDuration(text)
	return SecondsOf(d, time.Millisecond), found && err == nil && d > 0
}
