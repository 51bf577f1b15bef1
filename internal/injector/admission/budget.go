package admission

import (
	"bufio"
	"context"
	"io"
	"math"
	"net/http"
	"regexp"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"ready.io/readygate/internal/budget"
)

const (
	// smallBody is the size up to which a request is read before it is charged.
	smallBody = 128 << 10
	// bodyTimeout keeps a slow sender from holding on to the turn.
	bodyTimeout = 3 * time.Second
)

// The API server writes the request's namespace before its objects.
var namespaceField = regexp.MustCompile(`"namespace":"([^"]*)"`)

// accountOf is apart from that of the namespace's checks, so that no pod is refused for waiting behind them.
func accountOf(namespace string) string { return namespace + " admission" }

// withRoomForBody leaves a large request unread until its namespace has the turn to work alone.
func withRoomForBody(b *budget.Budget, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if b == nil || 0 <= r.ContentLength && r.ContentLength <= smallBody {
			next.ServeHTTP(w, r)
			return
		}
		body := bufio.NewReader(r.Body)
		head, _ := body.Peek(body.Size())
		namespace := ""
		if found := namespaceField.FindSubmatch(head); found != nil {
			namespace = string(found[1])
		}
		r.Body = io.NopCloser(body)
		_, _ = b.Do(r.Context(), accountOf(namespace), math.MaxInt, func(ctx context.Context) { // it fails only once the sender has gone
			_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(bodyTimeout))
			next.ServeHTTP(w, r.WithContext(ctx))
		})
	})
}

// withinBudget charges for the request's objects, and for all that its review reads.
func withinBudget(ctx context.Context, b *budget.Budget, request admission.Request, review func(context.Context) admission.Response) (response admission.Response) {
	_, err := b.Do(ctx, accountOf(request.Namespace), 0, func(ctx context.Context) {
		if budget.Charge(ctx, max(budget.Weigh(request.Object.Raw), budget.Weigh(request.OldObject.Raw))) == nil {
			response = review(ctx)
		}
	})
	switch {
	case err == nil:
		return response
	case request.Kind.Group == "apps" || request.Kind.Group == "batch":
		return allow("readygate could not check this object: it " + err.Error()) // its pods are checked all the same
	default:
		return deny("readygate cannot admit this object: it " + err.Error() + ". Make it smaller, or ask an administrator to raise the chart's resources.limits.memory.")
	}
}
