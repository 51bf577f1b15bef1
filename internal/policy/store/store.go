// Package store finds the policies that choose a pod. A policy often arrives a moment before its workload, so every
// answer rests on a read that began after the question. What is kept only spares reading a policy's content again.
package store

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"ready.io/readygate/internal/api/v1alpha1"
	"ready.io/readygate/internal/budget"
	"ready.io/readygate/internal/policy"
	"ready.io/readygate/internal/turns"
	"ready.io/readygate/pkg/gates"
)

const (
	// maxNamespaceBytes bounds what is held of one namespace's policies: for one pod, and from one pod to the next.
	maxNamespaceBytes = 1 << 20
	// maxKeptBytes bounds that of all namespaces.
	maxKeptBytes = 4 << 20
	// After reading more than freeBytes for a namespace, its next read waits so that it takes no more than bytesPerSecond.
	freeBytes      = 1 << 20
	bytesPerSecond = 16 << 20
)

// Store takes ClusterReadyPolicies for the policies of the namespace "".
type Store struct {
	cluster gates.Reader
	// reading has a turn for each namespace, so that its pods share one read however many they are.
	reading turns.ByKey
	kept    *snapshots
	hooks   *hookPolicies
}

// New makes no request.
func New(cfg *rest.Config, cluster gates.Reader) (*Store, error) {
	client, err := dynamic.NewForConfig(cfg)
	if err != nil {
		return nil, err
	}
	return &Store{cluster: cluster, kept: newSnapshots(), hooks: &hookPolicies{client: client, byNamespace: map[string]map[string]hookPolicy{}}}, nil
}

// Choosing returns the policies whose pod selector matches: the namespace's own by name, and then the cluster's by name.
func (s *Store) Choosing(ctx context.Context, namespace string, pod labels.Set) (chosen []policy.Policy, _ error) {
	asked := time.Now()
	for _, scope := range []string{namespace, ""} {
		found := choice{pod: pod, hooks: s.hooks.in(scope, asked)}
		if err := s.visit(ctx, scope, asked, found.consider); err != nil {
			return nil, err
		}
		policies, err := found.finish()
		if err != nil {
			return nil, err
		}
		chosen = append(chosen, policies...)
	}
	return chosen, nil
}

// choice gathers the policies of one scope that choose a pod.
type choice struct {
	pod    labels.Set
	hooks  map[string]policy.Policy // by name; they count unless a policy of that name exists
	chosen []policy.Policy
	size   int
}

func (c *choice) consider(p policy.Policy) {
	delete(c.hooks, p.Name)
	if p.ChoosesPod(c.pod) && c.size <= maxNamespaceBytes {
		c.chosen, c.size = append(c.chosen, p), c.size+p.Size()
	}
}

func (c *choice) finish() ([]policy.Policy, error) {
	for _, p := range c.hooks {
		c.consider(p)
	}
	if c.size > maxNamespaceBytes {
		return nil, fmt.Errorf("with %s, the policies that choose this pod take more than %d MiB; merge or shorten them", c.chosen[len(c.chosen)-1], maxNamespaceBytes>>20)
	}
	slices.SortFunc(c.chosen, func(a, b policy.Policy) int { return cmp.Compare(a.Name, b.Name) })
	return c.chosen, nil
}

// visit calls each with every policy that a namespace had at some time after asked.
func (s *Store) visit(ctx context.Context, namespace string, asked time.Time, each func(policy.Policy)) error {
	for {
		if known, found := s.kept.get(namespace); found && known.confirmed.After(asked) {
			known.visit(each)
			return nil
		}
		end, ended := s.reading.Try(namespace)
		if end != nil {
			read := &listing{cluster: s.cluster, namespace: namespace}
			err := s.refresh(budget.Exempt(ctx), read, each) // a read that outlasts this pod's admission serves the next
			time.AfterFunc(read.rest(), end)
			return err
		}
		select {
		case <-ended:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// refresh reads the policies' content only if their versions have changed, or they were too large to keep.
func (s *Store) refresh(ctx context.Context, read *listing, each func(policy.Policy)) error {
	began := time.Now()
	known, _ := s.kept.get(read.namespace)
	if known.versions != "" {
		versions, err := read.list(ctx, nil)
		if err != nil {
			return err
		}
		if versions == known.versions {
			known.confirmed = began
			s.kept.put(read.namespace, known)
			known.visit(each)
			return nil
		}
	}
	fresh, whole := snapshot{policies: map[version]policy.Policy{}}, true
	versions, err := read.list(ctx, func(stored *policy.Object) {
		p, compiled := known.policies[versionOf(stored)]
		if !compiled {
			p = policy.Stored(*stored)
		}
		each(p)
		if size := p.Size(); fresh.size+size <= maxNamespaceBytes {
			fresh.policies[versionOf(stored)], fresh.size = p, fresh.size+size
		} else {
			whole = false
		}
	})
	if err == nil && whole {
		fresh.versions, fresh.confirmed = versions, began
	}
	s.kept.put(read.namespace, fresh)
	return err
}

// listing reads one namespace's policies, one at a time, and counts the bytes.
type listing struct {
	cluster   gates.Reader
	namespace string
	bytes     int
}

// list returns a digest of the policies' versions. With no each, it reads only their metadata.
func (l *listing) list(ctx context.Context, each func(*policy.Object)) (string, error) {
	all := gates.Objects{Resource: v1alpha1.Policies, Namespace: l.namespace, MetadataOnly: each == nil}
	if l.namespace == "" {
		all.Resource = v1alpha1.ClusterPolicies
	}
	versions := sha256.New()
	err := l.cluster.List(ctx, all, func(item []byte) error {
		var stored policy.Object
		if err := json.Unmarshal(item, &stored); err != nil {
			return err
		}
		l.bytes += len(item)
		_, _ = fmt.Fprintln(versions, versionOf(&stored))
		if each != nil {
			each(&stored)
		}
		return nil
	})
	if apierrors.IsNotFound(err) { // without its CRD there is no policy
		err = nil
	}
	return string(versions.Sum(nil)), err
}

func (l *listing) rest() time.Duration {
	return time.Duration(max(l.bytes-freeBytes, 0)) * time.Second / bytesPerSecond
}
