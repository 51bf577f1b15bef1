{{- /*
Templates, because Helm never upgrades what is in a crds folder. They are kept through an uninstall or a rollback,
which would otherwise delete every policy and record. A second release leaves them to the first.
*/ -}}
{{- range rest (splitList "\n---\n" (.Files.Get "files/crds.yaml")) }}
{{- $crd := fromYaml . }}
{{- $holder := dig "metadata" "annotations" dict (lookup $crd.apiVersion $crd.kind "" $crd.metadata.name) }}
{{- if and (eq (dig "meta.helm.sh/release-name" $.Release.Name $holder) $.Release.Name) (eq (dig "meta.helm.sh/release-namespace" $.Release.Namespace $holder) $.Release.Namespace) }}
{{- $_ := set $crd.metadata "labels" (include "readygate.labels" $ | fromYaml) }}
{{- $_ := set $crd.metadata.annotations "helm.sh/resource-policy" "keep" }}
---
{{ toYaml $crd }}
{{- end }}
{{- end }}
