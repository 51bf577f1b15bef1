package cluster

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"ready.io/readygate/internal/api/v1alpha1"
)

func TestTheOldestRecordsForAnImageGoFirst(t *testing.T) {
	var all []v1alpha1.ReadyRecord
	for i := range recordsPerOwner + 1 {
		r := v1alpha1.ReadyRecord{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint(i), CreationTimestamp: metav1.NewTime(time.Unix(int64(i), 0))}}
		if i > 0 {
			r.Spec.Image = fmt.Sprint("app:", i)
		}
		all = append(all, r)
	}
	assert.Empty(t, surplus(slices.Clone(all[1:]), "64"))
	assert.Equal(t, []v1alpha1.ReadyRecord{all[1]}, surplus(slices.Clone(all), "64"))
}

// Records outlive the release that wrote them.
func TestARecordsNameIsStable(t *testing.T) {
	record := v1alpha1.NewRecord("shop", metav1.OwnerReference{UID: "u"}, v1alpha1.ReadyRecordSpec{Requirement: "job:a once=true", Image: "app:1"})
	assert.Equal(t, "bc5fdbd4407e391fcce3c4810c25156f", record.Name)
}
