{{/*
The longest list or map that CEL walks. The API server's time for a walk grows
with the square of the length, and a tenant can make that 80,000.
*/}}
{{- define "readygate.cel.limit" }}1000{{ end }}

{{/*
CEL: some entry e of a list or map under `object` passes a test, or there are
too many to look. Every step is guarded, because an error would refuse the
object. Takes the path and the test.
*/}}
{{- define "readygate.cel.mayHave" -}}
{{- $path := "object" -}}
({{ range splitList "." (first .) }}{{ $path = printf "%s.%s" $path . }}has({{ $path }}) && {{ end -}}
(size({{ $path }}) > {{ include "readygate.cel.limit" . }} || {{ $path }}.exists(e, {{ last . }})))
{{- end }}

{{/* CEL: the metadata at a path has a ready.io/ annotation, in any letter case. */}}
{{- define "readygate.cel.annotated" -}}
{{ include "readygate.cel.mayHave" (list (printf "%s.annotations" .) "e.lowerAscii().startsWith('ready.io/')") }}
{{- end }}

{{/*
CEL: two maps are equal but for the keys k that match a test. Fields are
compared as map keys, so that those of later Kubernetes versions are covered.
Takes the new map, the old map and the test.
*/}}
{{- define "readygate.cel.sameExcept" -}}
{{- $new := index . 0 }}{{ $old := index . 1 }}{{ $free := index . 2 -}}
({{ $new }} == {{ $old }} || (size({{ $old }}) <= {{ include "readygate.cel.limit" . }} && {{ $new }}.all(k, {{ $free }} || (k in {{ $old }} && {{ $new }}[k] == {{ $old }}[k])) && {{ $old }}.all(k, {{ $free }} || k in {{ $new }})))
{{- end }}

{{/* CEL: the metadata that the API server itself changes on a write. */}}
{{- define "readygate.cel.bookkeeping" -}}
'resourceVersion', 'generation', 'managedFields'
{{- end }}
