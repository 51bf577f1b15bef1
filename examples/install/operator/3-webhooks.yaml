# The operator makes its own certificate, and fills in caBundle here and in the CRD.
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: widget-system
webhooks:
  - name: mwidget.widgets.example.com
    admissionReviewVersions: [v1]
    sideEffects: None
    clientConfig:
      service: {namespace: widget-system, name: webhook, path: /mutate}
    rules:
      - {operations: [CREATE], apiGroups: [widgets.example.com], apiVersions: [v1], resources: [widgets]}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: widget-system
webhooks:
  - name: vwidget.widgets.example.com
    admissionReviewVersions: [v1]
    sideEffects: None
    clientConfig:
      service: {namespace: widget-system, name: webhook, path: /validate}
    rules:
      - {operations: [CREATE], apiGroups: [widgets.example.com], apiVersions: [v1], resources: [widgets]}
