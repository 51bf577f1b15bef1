package cluster

import (
	"context"
	"encoding/json"
	"net/http"
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/csaupgrade"

	"ready.io/readygate/pkg/gates"
)

// These are kubectl's field managers, so that users can go back and forth between it and us.
const (
	serverSideManager = "kubectl"
	clientSideManager = "kubectl-client-side-apply"
)

// Applied is the API server's answer to an apply.
type Applied struct {
	metav1.PartialObjectMetadata
	Warnings []string `json:"-"`
}

// Apply makes a server-side apply. Like kubectl, it takes over the fields of an earlier client-side apply, which
// would otherwise stay after they have left the manifest.
func (c *Cluster) Apply(ctx context.Context, r gates.Ref, object []byte, force bool) (Applied, error) {
	apply := func() (Applied, error) {
		return write(ctx, c.patch(r, types.ApplyPatchType, object).Param("force", strconv.FormatBool(force)).Param("fieldValidation", metav1.FieldValidationStrict))
	}
	applied, err := apply()
	if err != nil {
		return applied, err
	}
	takeOver, err := csaupgrade.UpgradeManagedFieldsPatch(&applied.PartialObjectMetadata, sets.New(clientSideManager), serverSideManager)
	if takeOver == nil {
		return applied, err
	}
	if _, err := write(ctx, c.patch(r, types.JSONPatchType, takeOver)); err != nil {
		return applied, err
	}
	return apply()
}

func (c *Cluster) patch(r gates.Ref, kind types.PatchType, body []byte) *rest.Request {
	return c.request(http.MethodPatch, r.Objects()).Name(r.Name).SetHeader("Content-Type", string(kind)).SetHeader("Accept", acceptMetadata).
		Param("fieldManager", serverSideManager).Body(body)
}

func write(ctx context.Context, request *rest.Request) (applied Applied, _ error) {
	ctx, cancel := context.WithTimeout(ctx, admissionTimeout)
	defer cancel()
	result := request.MaxRetries(0).Do(ctx)
	if err := result.Error(); err != nil {
		return applied, err
	}
	for _, warning := range result.Warnings() {
		applied.Warnings = append(applied.Warnings, warning.Text)
	}
	body, _ := result.Raw() // it has no other error
	err := json.Unmarshal(body, &applied)
	return applied, err
}
