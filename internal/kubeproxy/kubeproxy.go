// Package kubeproxy reads how often kube-proxy writes its rules, and derives the route delay from that. It does no I/O.
package kubeproxy

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"ready.io/readygate/pkg/requires"
)

const (
	// Auto in place of a route delay has it follow kube-proxy's settings.
	Auto     time.Duration = -1
	autoText               = "auto"

	// MaxRouteDelay bounds the delay that Auto can give.
	MaxRouteDelay = 2 * time.Minute

	usualPeriod = time.Second
	gkePeriod   = 10 * time.Second
)

// Sync is the least time between two of kube-proxy's rounds. The zero value stands for settings that were not found.
type Sync struct {
	Period time.Duration
	// Source says where the period was read.
	Source string
}

// RouteDelay is the period, and time for the round itself.
func (s Sync) RouteDelay() time.Duration {
	period := max(s.Period, usualPeriod)
	return min(period+max(time.Second, period/5), MaxRouteDelay)
}

// String explains the route delay.
func (s Sync) String() string {
	if s.Source == "" {
		return fmt.Sprintf("no settings of kube-proxy could be read, and kube-proxy usually writes its rules every %s", usualPeriod)
	}
	return fmt.Sprintf("kube-proxy may take %s to write a rule, according to %s", s.Period, s.Source)
}

// Slower returns the one with the longer period, since a pod may run on any node.
func Slower(a, b Sync) Sync {
	if b.Period > a.Period {
		return b
	}
	return a
}

// FromConfig reads a KubeProxyConfiguration. Any other text gives the zero value.
func FromConfig(text, source string) Sync {
	type backend struct {
		MinSyncPeriod metav1.Duration `json:"minSyncPeriod"`
	}
	var config struct {
		Kind     string  `json:"kind"`
		Mode     string  `json:"mode"`
		IPTables backend `json:"iptables"`
		IPVS     backend `json:"ipvs"`
		NFTables backend `json:"nftables"`
	}
	if yaml.Unmarshal([]byte(text), &config) != nil || config.Kind != "KubeProxyConfiguration" {
		return Sync{}
	}
	byMode := map[string]backend{"": config.IPTables, "iptables": config.IPTables, "ipvs": config.IPVS, "nftables": config.NFTables}
	return Sync{cmp.Or(byMode[config.Mode].MinSyncPeriod.Duration, usualPeriod), source}
}

// FromCommand reads kube-proxy's flags. They may be words of a shell script, as on GKE.
func FromCommand(command []string, source string) Sync {
	text := strings.Join(command, " ")
	if flag(text, "config") != "" {
		return Sync{} // the file overrides the flags
	}
	name := "iptables-min-sync-period"
	if flag(text, "proxy-mode") == "ipvs" {
		name = "ipvs-min-sync-period"
	}
	period, _ := time.ParseDuration(flag(text, name))
	return Sync{cmp.Or(period, usualPeriod), source}
}

// flag returns the last value of a flag, as the program would take it.
func flag(command, name string) (value string) {
	for _, match := range regexp.MustCompile(`--`+name+`[= ]+["']?([^\s"']+)`).FindAllStringSubmatch(command, -1) {
		value = match[1]
	}
	return value
}

// FromVersion is for a caller who may not read the settings, but can tell GKE by the API server's version.
func FromVersion(gitVersion string) Sync {
	if strings.Contains(gitVersion, "-gke.") {
		return Sync{gkePeriod, "what is usual on GKE"}
	}
	return Sync{}
}

// RouteDelayFlag is a route delay as the value of a flag: auto, or a duration.
type RouteDelayFlag time.Duration

func (d *RouteDelayFlag) String() string {
	if time.Duration(*d) == Auto {
		return autoText
	}
	return time.Duration(*d).String()
}

// Type names the value in a command's help.
func (*RouteDelayFlag) Type() string { return "duration" }

// Set parses the value.
func (d *RouteDelayFlag) Set(text string) error {
	if strings.EqualFold(strings.TrimSpace(text), autoText) {
		*d = RouteDelayFlag(Auto)
		return nil
	}
	parsed, err := requires.ParseDuration(text)
	*d = RouteDelayFlag(parsed)
	return err
}
