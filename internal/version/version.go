// Package version holds the version that all of readygate's programs report.
package version

// Version is set at build time with -ldflags -X.
var Version = "dev"
