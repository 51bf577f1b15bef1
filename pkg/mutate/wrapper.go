package mutate

import (
	"path"
	"regexp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"ready.io/readygate/internal/format/gateargs"
)

// Some webhooks put a wrapper before each container's command, which fetches secrets into its variables. An init container
// of theirs copies that program to a volume. One that runs after ours wraps our containers too, and we keep that.
// One that has run before has wrapped only the app, so we wrap ours likewise if we know the program: those of Bank-Vaults.
var (
	knownWrappers   = []string{"vault-env", "secret-init"}
	wrapperSettings = regexp.MustCompile(`^(VAULT|BAO|SECRET_INIT)_`)
)

// wrapper is the start of a command line that goes on with one of our programs. The zero value is none.
type wrapper struct {
	command, args []string
	volume        string // the one that holds it
}

func (w wrapper) present() bool { return len(w.command) > 0 }

// wrapperOf reads a container of ours, which may be nil.
func wrapperOf(c *corev1.Container) wrapper {
	if c == nil || len(c.Command) == 0 {
		return wrapper{}
	}
	words, _ := gateargs.Split(slices.Concat(c.Command, c.Args))
	if len(words) < 2 {
		return wrapper{}
	}
	split := min(len(c.Command), len(words))
	return wrapper{command: words[:split], args: words[split:], volume: mountOf(c, words[0]).Name}
}

// appsWrapper returns the app's wrapper around a program of ours, if we know that it only fills in variables.
func appsWrapper(app *corev1.Container, program string) wrapper {
	if app == nil || len(app.Command) == 0 || !slices.Contains(knownWrappers, path.Base(app.Command[0])) {
		return wrapper{}
	}
	volume := mountOf(app, app.Command[0]).Name
	if volume == "" {
		return wrapper{}
	}
	return wrapper{command: []string{app.Command[0]}, args: []string{program}, volume: volume}
}

// setArgs gives a container of ours its arguments, behind the wrapper if there is one.
func (w wrapper) setArgs(c *corev1.Container, args gateargs.Args) {
	wanted := slices.Concat(w.args, args.Encode())
	if !w.present() {
		c.Args = wanted
	} else if !slices.Equal(slices.Concat(c.Command, c.Args), slices.Concat(w.command, wanted)) {
		c.Command, c.Args = w.command, wanted
	}
}

// wraps reports whether the container is one that the wrapper serves, and so not one that provides it.
func (w wrapper) wraps(c corev1.Container) bool {
	return w.present() && len(c.Command) > 0 && c.Command[0] == w.command[0]
}

// addWrapperOf copies what the app's known wrapper needs: its settings, its volume, and its CA.
func (f *fromApp) addWrapperOf(app *corev1.Container) (settings []string) {
	home := mountOf(app, app.Command[0])
	for _, m := range app.VolumeMounts {
		if isWithin(m.MountPath, home.MountPath) {
			f.addMount(m)
		}
	}
	for _, e := range app.Env {
		if !wrapperSettings.MatchString(e.Name) {
			continue
		}
		settings = append(settings, e.Name)
		if m := mountOf(app, e.Value); m.Name != "" {
			f.addMount(m)
		}
	}
	return settings
}

// addToken gives a wrapper the token with which it logs in, if the app has it.
func (f *fromApp) addToken(pod *corev1.PodSpec) {
	for i := range pod.Containers {
		if m := mountOf(&pod.Containers[i], tokenPath); path.Clean(m.MountPath) == tokenPath {
			f.addMount(m)
			return
		}
	}
}

func (w wrapper) or(other wrapper) wrapper {
	if w.present() {
		return w
	}
	return other
}
