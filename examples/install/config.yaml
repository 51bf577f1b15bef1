apiVersion: widgets.example.com/v1
kind: Config
metadata: {namespace: widget-system, name: default}
