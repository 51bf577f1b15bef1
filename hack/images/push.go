package images

import (
	"context"
	"fmt"
	"strings"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote"
)

// CleanRegistry turns a registry as people type it, with a scheme or a last slash, into an image name's prefix.
func CleanRegistry(registry string) (string, error) {
	clean := strings.TrimSpace(registry)
	clean = strings.TrimRight(strings.TrimPrefix(strings.TrimPrefix(clean, "https://"), "http://"), "/")
	host, _, _ := strings.Cut(clean, "/")
	// Container tools read any other first part as an account on a public registry.
	isHost := strings.ContainsAny(host, ".:") || host == "localhost"
	if _, err := name.NewRepository(clean + "/readygate"); err != nil || !isHost {
		return "", fmt.Errorf("REGISTRY=%q is not a registry; give a host and perhaps a path, as in registry.example.com/team", registry)
	}
	return clean, nil
}

// Rehome returns the name that an image of ours has in another registry.
func Rehome(tag, registry string) string { return registry + strings.TrimPrefix(tag, Registry) }

// Push uploads an image or an index, with the credentials of `docker login` or `podman login`.
func Push(ctx context.Context, tag string, content remote.Taggable) error {
	ref, err := name.NewTag(tag)
	if err != nil {
		return err
	}
	if err := remote.Push(ref, content, remote.WithContext(ctx), remote.WithAuthFromKeychain(authn.DefaultKeychain)); err != nil {
		return fmt.Errorf("pushing %s: %w", tag, err)
	}
	return nil
}
