package cli

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"ready.io/readygate/pkg/requires"
)

// completionLimit keeps a shell from hanging on a cluster that does not answer.
const completionLimit = 3 * time.Second

func (a *app) addFlagCompletions(root *cobra.Command) {
	for flag, candidates := range map[string]func(context.Context) []string{
		"output":    func(context.Context) []string { return []string{string(formatText), string(formatJSON)} },
		"namespace": a.namespaceNames,
		"context":   func(context.Context) []string { return slices.Sorted(maps.Keys(a.kubeconfig().Contexts)) },
		"cluster":   func(context.Context) []string { return slices.Sorted(maps.Keys(a.kubeconfig().Clusters)) },
		"user":      func(context.Context) []string { return slices.Sorted(maps.Keys(a.kubeconfig().AuthInfos)) },
	} {
		cobra.CheckErr(root.RegisterFlagCompletionFunc(flag, completeWith(candidates)))
	}
}

func completeWith(candidates func(context.Context) []string) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		ctx, cancel := context.WithTimeout(cmd.Context(), completionLimit)
		defer cancel()
		return slices.DeleteFunc(candidates(ctx), func(candidate string) bool {
			return !strings.HasPrefix(candidate, typed) || slices.Contains(args, candidate)
		}), cobra.ShellCompDirectiveNoFileComp
	}
}

func completeKinds(_ *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
	var matches []string
	for _, kind := range requires.Kinds() {
		prefix := string(kind) + ":"
		if kind.TakesURL() {
			prefix += "//"
		}
		if strings.HasPrefix(prefix, typed) {
			matches = append(matches, prefix)
		}
	}
	return matches, cobra.ShellCompDirectiveNoSpace | cobra.ShellCompDirectiveNoFileComp
}

// kubeconfig is empty if it cannot be read.
func (a *app) kubeconfig() clientcmdapi.Config {
	config, _ := a.kube.ToRawKubeConfigLoader().RawConfig()
	return config
}

func (a *app) namespaceNames(ctx context.Context) (names []string) {
	c, err := a.connect()
	if err != nil {
		return nil
	}
	list, err := c.client.CoreV1().Namespaces().List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil
	}
	for _, namespace := range list.Items {
		names = append(names, namespace.Name)
	}
	return names
}

func (a *app) heldPodNames(ctx context.Context) (names []string) {
	c, err := a.connect()
	if err != nil {
		return nil
	}
	pods, _ := c.pods.Waiting(ctx, c.namespace)
	for _, pod := range pods {
		names = append(names, pod.Name)
	}
	return names
}
