image: registry.example.com/platform/queue:1
args: []
