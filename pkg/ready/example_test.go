package ready_test

import (
	"context"
	"fmt"
	"time"

	"ready.io/readygate/pkg/ready"
)

// Call it from TestMain or BeforeSuite, with the suite's own *rest.Config.
func ExampleWait() {
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Minute)
	defer cancel()

	if err := ready.Wait(ctx, cfg, "apiservice:v1.apps", "object:namespaces/kube-system exists=true"); err != nil {
		fmt.Println(err) // each blocker, what was seen and what to do
		return
	}
	fmt.Println("ready")
	// Output: ready
}
