{{/*
CEL: the metadata at a path under `object` has a ready.io/ annotation, in any
letter case. Every step is guarded, because an error would refuse the object.
*/}}
{{- define "readygate.cel.annotated" -}}
{{- $path := "object" -}}
({{ range splitList "." (printf "%s.annotations" .) }}{{ $path = printf "%s.%s" $path . }}has({{ $path }}) && {{ end -}}
{{ $path }}.exists(k, k.lowerAscii().startsWith('ready.io/')))
{{- end }}

{{/*
CEL: two maps are equal but for the keys k that match a test. Fields are
compared as map keys, so that those of later Kubernetes versions are covered.
Takes the new map, the old map and the test.
*/}}
{{- define "readygate.cel.sameExcept" -}}
{{- $new := index . 0 }}{{ $old := index . 1 }}{{ $free := index . 2 -}}
{{ $new }}.all(k, {{ $free }} || (k in {{ $old }} && {{ $new }}[k] == {{ $old }}[k])) && {{ $old }}.all(k, {{ $free }} || k in {{ $new }})
{{- end }}

{{/* CEL: the metadata that the API server itself changes on a write. */}}
{{- define "readygate.cel.bookkeeping" -}}
'resourceVersion', 'generation', 'managedFields'
{{- end }}
