package cluster

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// Usage is what a container's main process has used.
type Usage struct {
	RSS, PeakRSS int64         // bytes
	Anonymous    int64         // the bytes of RSS that are not a file's, such as the program's
	CPU          time.Duration // user and system, in steps of 10 ms
}

// Usage measures a container that pod's status shows as running.
func (c *Cluster) Usage(ctx context.Context, pod *corev1.Pod, container string) (Usage, error) {
	status, err := c.ProcFile(ctx, pod, container, "status")
	if err != nil {
		return Usage{}, err
	}
	stat, err := c.ProcFile(ctx, pod, container, "stat")
	if err != nil {
		return Usage{}, err
	}
	return parseUsage(status, stat)
}

// ProcFile reads a file, such as smaps_rollup, from the /proc folder of a container's main process.
func (c *Cluster) ProcFile(ctx context.Context, pod *corev1.Pod, container, file string) ([]byte, error) {
	return c.callContainer(ctx, pod, container, "proc/"+file)
}

// Signal signals a container's main process, behind the kubelet's back.
func (c *Cluster) Signal(ctx context.Context, pod *corev1.Pod, container string, signal syscall.Signal) error {
	_, err := c.callContainer(ctx, pod, container, "signal/"+strconv.Itoa(int(signal)))
	return err
}

func (c *Cluster) callContainer(ctx context.Context, pod *corev1.Pod, container, action string) ([]byte, error) {
	for _, status := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		if status.Name == container && status.State.Running != nil {
			return c.nodeOf(pod).call(ctx, "/containers/"+strings.TrimPrefix(status.ContainerID, "containerd://")+"/"+action, nil)
		}
	}
	return nil, fmt.Errorf("pod %s has no running container %q", pod.Name, container)
}

func parseUsage(status, stat []byte) (Usage, error) {
	bytesOf := func(key string) (int64, error) {
		_, rest, _ := strings.Cut(string(status), "\n"+key+":")
		var kib int64
		_, err := fmt.Sscan(rest, &kib)
		return kib << 10, err
	}
	rss, rssErr := bytesOf("VmRSS")
	peak, peakErr := bytesOf("VmHWM")
	anonymous, anonymousErr := bytesOf("RssAnon")
	// The command's name, in brackets, may hold spaces; utime and stime are the 12th and 13th fields after it.
	fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
	if len(fields) < 13 {
		return Usage{}, fmt.Errorf("too few fields in %q", stat)
	}
	user, userErr := strconv.Atoi(fields[11])
	system, systemErr := strconv.Atoi(fields[12])
	const tick = 10 * time.Millisecond
	return Usage{RSS: rss, PeakRSS: peak, Anonymous: anonymous, CPU: time.Duration(user+system) * tick},
		errors.Join(rssErr, peakErr, anonymousErr, userErr, systemErr)
}
