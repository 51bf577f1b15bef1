package workload

import (
	appsv1 "k8s.io/api/apps/v1"

	"ready.io/readygate/pkg/gates"
)

// These are the API's types, but decode only what checks read of the pod template.

type deployment struct {
	appsv1.Deployment
	Spec struct {
		appsv1.DeploymentSpec
		Template gates.Template `json:"template"`
	} `json:"spec"`
}

type statefulSet struct {
	appsv1.StatefulSet
	Spec struct {
		appsv1.StatefulSetSpec
		Template gates.Template `json:"template"`
	} `json:"spec"`
}

type daemonSet struct {
	appsv1.DaemonSet
	Spec struct {
		appsv1.DaemonSetSpec
		Template gates.Template `json:"template"`
	} `json:"spec"`
}
