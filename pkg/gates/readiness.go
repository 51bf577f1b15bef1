package gates

import (
	"context"
	"maps"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/cli-utils/pkg/kstatus/status"
)

// readinessTypes are the conditions that say "it works" when True. CRDs also print ones such as Denied and Degraded.
var readinessTypes = strings.Fields("Ready Available Programmed Accepted Healthy Installed Established Synced Reconciled Succeeded")

var printedCondition = regexp.MustCompile(`^\.status\.conditions\[\s*\?\s*\(\s*@\.type\s*==\s*\\?["']([^"'\\]+)\\?["']\s*\)\s*\]\.status$`)

// readinessRule is what a CRD says of its objects.
type readinessRule struct {
	conditions []string
	unread     error // why the CRD could not be read
}

// readyByDefault judges an object for which there is no test, and no kind of our own.
func (c *check) readyByDefault(ctx context.Context, object *unstructured.Unstructured) (Result, error) {
	spec := fieldsOf(object.Object["spec"])
	switch resource := c.target.resource; {
	case resource == services && !c.set.member && len(fieldsOf(spec["selector"])) > 0 && spec["type"] != string(corev1.ServiceTypeExternalName):
		return c.service(ctx)
	case resource.builtIn():
		return c.builtInIsReady(ctx, object)
	case c.inSet() && spec["suspend"] == true:
		return idle("is suspended"), nil
	}

	rule := c.ruleOf(ctx)
	own := fieldsOf(object.Object["status"])
	wanted := rule.conditions
	if mayStaySilent(object) {
		wanted = nil
	}
	for _, conditionType := range []string{"Ready", "Available"} {
		if len(wanted) == 0 && len(newest(own, conditionType)) > 0 {
			wanted = []string{conditionType}
		}
	}
	parts := c.abnormalConditions(object)
	for _, conditionType := range wanted {
		parts = append(parts, c.defaultCondition(object, conditionType))
	}
	switch {
	case len(parts) > 0:
		return AllOf(parts...), nil
	case rule.unread != nil:
		return Result{}, rule.unread
	case c.set.member:
		result := ready()
		result.existsOnly = c.target.resource.Kind + "." + c.target.resource.Group
		return result, nil
	}
	return waiting("NoReadinessRule", "nothing says when %s is ready; %s", c.target, describeStatus(own)).
		withHint(`Unless its controller is still to write a Ready condition, add condition=TYPE, cel="EXPRESSION" or exists=true.`), nil
}

// mayStaySilent knows the objects whose CRD prints a Ready column that nothing need ever fill in. Flux gives an OCI
// repository no status, and Knative ships a Certificate that is reconciled only once encryption is turned on.
func mayStaySilent(object *unstructured.Unstructured) bool {
	return object.GetKind() == "HelmRepository" && fieldsOf(object.Object["spec"])["type"] == "oci" ||
		object.GroupVersionKind().GroupKind().String() == "Certificate.networking.internal.knative.dev" && object.GetName() == "routing-serving-certs"
}

func (c *check) defaultCondition(object *unstructured.Unstructured, conditionType string) Result {
	for _, condition := range newest(fieldsOf(object.Object["status"]), conditionType) {
		if c.inSet() && condition["reason"] == "AddressNotAssigned" && c.isCurrent(object, condition).State == Ready {
			return idle("has no address from a load balancer yet")
		}
	}
	tested := *c
	tested.r.Test.Condition, tested.r.Test.ConditionStatus = conditionType, ""
	return tested.conditionHolds(object)
}

// abnormalConditions are those that kstatus reads as trouble when they are True.
func (c *check) abnormalConditions(object *unstructured.Unstructured) (blockers []Result) {
	for _, conditionType := range []status.ConditionType{status.ConditionStalled, status.ConditionReconciling} {
		for _, condition := range newest(fieldsOf(object.Object["status"]), string(conditionType)) {
			why, see := c.why(text(condition["reason"]), text(condition["message"])), c.target.kubectl("describe")
			switch current := c.isCurrent(object, condition); {
			case !strings.EqualFold(text(condition["status"]), "true"):
			case current.State != Ready:
				blockers = append(blockers, current)
			case conditionType == status.ConditionStalled:
				blockers = append(blockers, hopeless(waiting("Stalled", "%s is Stalled%s", c.target, why).withHint("Its controller has given up. See why: %s", see)))
			default:
				blockers = append(blockers, waiting("InProgress", "%s is Reconciling%s", c.target, why).withHint("Follow it: %s", see))
			}
		}
	}
	return blockers
}

func (c *check) ruleOf(ctx context.Context) *readinessRule {
	if c.memo != nil && c.memo.rule != nil {
		return c.memo.rule
	}
	var crd definition
	rule := &readinessRule{}
	// An extension API server's resources have no CRD.
	_, rule.unread = c.get(ctx, crds.ref("", c.target.resource.GroupResource().String()), &crd)
	for _, version := range crd.Spec.Versions {
		for _, column := range version.Columns {
			found := printedCondition.FindStringSubmatch(column.JSONPath)
			if version.Name == c.target.resource.Version && found != nil && slices.Contains(readinessTypes, found[1]) {
				rule.conditions = append(rule.conditions, found[1])
			}
		}
	}
	if c.memo != nil {
		c.memo.rule = rule
	}
	return rule
}

func describeStatus(own fields) string {
	if len(own) == 0 {
		return "it has no status"
	}
	description := "its status has the fields " + strings.Join(slices.Sorted(maps.Keys(own)), ", ")
	var types []string
	for _, condition := range entriesOf(own["conditions"]) {
		types = append(types, text(condition["type"]))
	}
	if len(types) > 0 {
		description = "it has the conditions " + strings.Join(types, ", ") + ", and " + description
	}
	return quote(description)
}

func (c *check) builtInIsReady(ctx context.Context, object *unstructured.Unstructured) (Result, error) {
	computed, err := status.Compute(object)
	if err != nil {
		return Result{}, whileTrying(c.target.permission("read the status of"), err)
	}
	if computed.Status == status.CurrentStatus {
		return ready(), nil
	}
	if c.inSet() && c.target.resource == claims {
		if unclaimed, err := c.awaitsConsumer(ctx, object); err != nil || unclaimed {
			return idle("waits for its first pod"), err
		}
	}
	reason := ""
	if len(computed.Conditions) > 0 {
		reason = computed.Conditions[0].Reason
	}
	result := waiting("InProgress", "%s is not ready%s", c.target, c.why(reason, computed.Message)).withHint("See why: %s", c.target.kubectl("describe"))
	if warning := c.lastWarning(ctx, object); warning != "" {
		result.Message += "; " + warning
	}
	if computed.Status == status.FailedStatus {
		return hopeless(result), nil
	}
	return result, nil
}

func (c *check) awaitsConsumer(ctx context.Context, claim *unstructured.Unstructured) (bool, error) {
	spec := fieldsOf(claim.Object["spec"])
	name := text(spec["storageClassName"])
	if name == "" || text(spec["volumeName"]) != "" || claim.GetAnnotations()["volume.kubernetes.io/selected-node"] != "" {
		return false, nil
	}
	var class storagev1.StorageClass
	_, err := c.get(ctx, storageClasses.ref("", name), &class)
	if apierrors.IsForbidden(err) && !c.forPod {
		// Few users may read storage classes, but the claim's Events tell too.
		return c.lastEvent(ctx, claim, "").Reason == "WaitForFirstConsumer", nil
	}
	return class.VolumeBindingMode != nil && *class.VolumeBindingMode == storagev1.VolumeBindingWaitForFirstConsumer, err
}
