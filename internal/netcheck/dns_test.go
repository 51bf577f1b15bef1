package netcheck

import (
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	ownName  = "db-0.db.data.svc.cluster.local"
	podHosts = "# Kubernetes-managed hosts file.\n127.0.0.1\tlocalhost\n::1\tlocalhost ip6-localhost ip6-loopback\n" +
		"2001:db8::1\t" + ownName + "\tdb-0\n127.0.0.1\t" + ownName + "\tdb-0\n" +
		"\n# Entries added by HostAliases.\n192.0.2.1\tlegacy.example.com\tlegacy\n"
)

func TestThePodsOwnNameMustBeInDNS(t *testing.T) {
	t.Parallel()
	var outcome atomic.Int32
	server, err := serveDNS(t, &outcome).Dial(t.Context(), "", "")
	require.NoError(t, err)
	defer server.Close()
	p := attempt{timeout: patient, hostsFile: filepath.Join(t.TempDir(), "hosts"), nameServers: func() []string {
		return []string{server.RemoteAddr().String()}
	}}
	require.NoError(t, os.WriteFile(p.hostsFile, []byte(podHosts), 0o600))

	outcome.Store(dnsNotFound)
	assert.Contains(t, expect(t, p, "dns:"+ownName, "NameNotFound").Hint, "publishNotReadyAddresses")
	outcome.Store(dnsFailure)
	expect(t, p, "dns:"+ownName, "DNSFailed")
	outcome.Store(dnsFound)
	expect(t, p, "dns:"+ownName+".", "")

	require.NoError(t, os.WriteFile(p.hostsFile, []byte(strings.ReplaceAll(podHosts, "127.0.0.1", "127.0.0.2")), 0o600))
	expect(t, p, "dns:"+ownName, "StaleAddress")
	outcome.Store(dnsSilent)
	p.timeout = hasty
	expect(t, p, "dns:"+ownName, "DNSTimedOut")
}

func TestOtherNamesMayComeFromTheHostsFile(t *testing.T) {
	assert.Len(t, ownAddresses(podHosts, ownName), 2)
	for _, name := range []string{"localhost", "ip6-localhost", "db-0", "legacy", "legacy.example.com"} {
		assert.Empty(t, ownAddresses(podHosts, name), name)
	}
	assert.Empty(t, ownAddresses(podHosts+"127.0.0.1\t"+ownName+"\n", ownName), "an alias for the own name")
	assert.Empty(t, ownAddresses(strings.Replace(podHosts, "file.", "file (host network).", 1), ownName), "the node's file")
}
