// Package drivers lets package ready check databases and brokers. It is apart so that only
// the test suites which need the client libraries compile them.
//
//	err := ready.Options{Drivers: drivers.All()}.Wait(ctx, cfg, "postgres://localhost:5432")
package drivers

import (
	"ready.io/readygate/internal/drivers"
	"ready.io/readygate/pkg/ready"
)

// All checks postgres, mysql, redis, mongodb, amqp, kafka and grpc.
func All() ready.Drivers { return drivers.All{} }
