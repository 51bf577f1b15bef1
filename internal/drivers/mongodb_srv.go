package drivers

import (
	"cmp"
	"context"
	"net"
	"slices"
	"strconv"
	"strings"

	"ready.io/readygate/internal/format/reasons"
	"ready.io/readygate/internal/format/verdict"
	"ready.io/readygate/internal/netcheck"
	"ready.io/readygate/internal/serverurl"
)

// lookUpHosts reads the seed list of a mongodb+srv URL, and the parameters that go with it.
func (t *target) lookUpHosts(ctx context.Context) *verdict.Item {
	name, _, _ := net.SplitHostPort(t.url.Hosts[0])
	_, records, err := t.network.Resolver().LookupSRV(ctx, cmp.Or(t.url.Parameter("srvservicename"), "mongodb"), "tcp", name)
	if len(records) == 0 {
		return netcheck.LookUpBlocker("the SRV record of "+t.network.Name(name), err)
	}
	t.url.Hosts = nil
	_, domain, _ := strings.Cut(strings.ToLower(strings.TrimSuffix(name, ".")), ".")
	for _, record := range records {
		// TLS vouches for the host that DNS names, so DNS alone must not be able to send the password elsewhere.
		host := strings.ToLower(strings.TrimSuffix(record.Target, "."))
		if !strings.HasSuffix(host, "."+domain) {
			return netcheck.Blocked(reasons.DNSFailed, "the SRV record of "+t.network.Name(name)+" lists a host in another domain", "MongoDB's drivers refuse that. Give the full name, as in db.data.svc.cluster.local.")
		}
		t.url.Hosts = append(t.url.Hosts, net.JoinHostPort(host, strconv.Itoa(int(record.Port))))
	}
	slices.Sort(t.url.Hosts)
	t.url.Hosts = t.url.Hosts[:min(len(t.url.Hosts), serverurl.MaxHosts)]
	texts, _ := t.network.Resolver().LookupTXT(ctx, name) // there need be none
	defaults := serverurl.ParametersOf("?" + strings.Join(texts, "&"))
	for _, parameter := range []string{"authsource", "replicaset"} {
		t.url.Parameters[parameter] = cmp.Or(t.url.Parameter(parameter), defaults.Parameter(parameter))
	}
	return nil
}
