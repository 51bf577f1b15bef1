package gates

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/json"

	"ready.io/readygate/internal/format/names"
)

// Pod decodes a pod with a [PodSpec].
type Pod struct{ corev1.Pod }

// UnmarshalJSON implements json.Unmarshaler.
func (p *Pod) UnmarshalJSON(data []byte) error {
	return json.Unmarshal(data, &struct {
		*corev1.Pod
		Spec *PodSpec `json:"spec"`
	}{&p.Pod, (*PodSpec)(&p.Spec)})
}

// Template is what checks read of a workload's pod template.
type Template struct {
	Spec PodSpec `json:"spec"`
}

// PodSpec returns the spec as the API has it.
func (t *Template) PodSpec() *corev1.PodSpec { return (*corev1.PodSpec)(&t.Spec) }

// PodSpec decodes of each container but the gate only the name, image and restart policy, and whether it has probes.
// No check reads their arguments or variables, which can take twenty times their length.
type PodSpec corev1.PodSpec

// UnmarshalJSON implements json.Unmarshaler.
func (s *PodSpec) UnmarshalJSON(data []byte) error {
	spec := struct {
		*corev1.PodSpec
		InitContainers []container `json:"initContainers"`
		Containers     []container `json:"containers"`
	}{PodSpec: (*corev1.PodSpec)(s)}
	err := json.Unmarshal(data, &spec)
	for _, c := range spec.InitContainers {
		s.InitContainers = append(s.InitContainers, corev1.Container(c))
	}
	for _, c := range spec.Containers {
		s.Containers = append(s.Containers, corev1.Container(c))
	}
	return err
}

type container corev1.Container

func (c *container) UnmarshalJSON(data []byte) error {
	var read struct {
		Name           string                         `json:"name"`
		Image          string                         `json:"image"`
		RestartPolicy  *corev1.ContainerRestartPolicy `json:"restartPolicy"`
		ReadinessProbe *struct{}                      `json:"readinessProbe"`
		StartupProbe   *struct{}                      `json:"startupProbe"`
	}
	err := json.Unmarshal(data, &read)
	if strings.HasPrefix(read.Name, names.Container) {
		return json.Unmarshal(data, (*corev1.Container)(c))
	}
	*c = container{Name: read.Name, Image: read.Image, RestartPolicy: read.RestartPolicy}
	if read.ReadinessProbe != nil {
		c.ReadinessProbe = &corev1.Probe{}
	}
	if read.StartupProbe != nil {
		c.StartupProbe = &corev1.Probe{}
	}
	return err
}
