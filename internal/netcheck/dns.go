package netcheck

import (
	"context"
	"net"
	"net/netip"
	"os"
	"slices"
	"strings"

	"github.com/miekg/dns"

	"ready.io/readygate/internal/format/reasons"
	"ready.io/readygate/internal/format/verdict"
	"ready.io/readygate/pkg/requires"
)

// ownAddresses returns the pod's addresses if name is the full name that the kubelet
// put in its hosts file. Peers do not have that file, so it proves nothing.
func ownAddresses(hosts, name string) (addresses []netip.Addr) {
	hosts, managed := strings.CutPrefix(hosts, "# Kubernetes-managed hosts file.\n")
	own, aliases, _ := strings.Cut(hosts, "# Entries added by HostAliases.")
	name = strings.TrimSuffix(name, ".")
	if !managed || slices.Contains(strings.Fields(aliases), name) {
		return nil
	}
	for line := range strings.Lines(own) {
		// The kubelet writes ADDRESS HOST.DOMAIN HOST.
		if words := strings.Fields(line); len(words) == 3 && words[1] == name && strings.HasPrefix(name, words[2]+".") {
			if address, err := netip.ParseAddr(words[0]); err == nil {
				addresses = append(addresses, address)
			}
		}
	}
	return addresses
}

func (p attempt) dns(ctx context.Context, r requires.Requirement) *verdict.Item {
	name := r.Name
	if _, err := netip.ParseAddr(name); err == nil {
		return InvalidValue("the name is an IP address, which needs no look-up")
	}
	// Without a hosts file, no name can come from it.
	hosts, _ := os.ReadFile(p.hostsFile)
	if own := ownAddresses(string(hosts), name); own != nil {
		return p.ownName(ctx, name, own)
	}
	if _, err := p.resolver.LookupIPAddr(ctx, name); err != nil {
		return LookUpBlocker(p.name(name), err)
	}
	return nil
}

// ownName holds until DNS gives an address of this pod: a predecessor's can linger in caches.
func (p attempt) ownName(ctx context.Context, name string, own []netip.Addr) *verdict.Item {
	b := Blocked(reasons.NameNotFound, "DNS has no address for this pod's own name, "+p.name(name),
		"A pod that has not started is in DNS only if the headless Service of its subdomain selects it and has publishNotReadyAddresses.")
	var failure error
	for _, address := range own {
		switch found, err := p.query(ctx, name, address.Is4()); {
		case err != nil:
			failure = err
		case slices.Contains(found, address):
			return nil
		case len(found) > 0:
			b = Blocked(reasons.StaleAddress, "DNS has another pod's address for this pod's own name, "+p.name(name),
				"An earlier pod's record may be cached. If this lasts, check that the Service has publishNotReadyAddresses.")
		}
	}
	if failure != nil {
		return LookUpBlocker(p.name(name), failure)
	}
	return b
}

// query asks the name servers in turn. Package net cannot be told to pass over the hosts file.
func (p attempt) query(ctx context.Context, name string, ipv4 bool) (found []netip.Addr, err error) {
	question := new(dns.Msg).SetQuestion(dns.Fqdn(name), dns.TypeAAAA).SetEdns0(dns.DefaultMsgSize, false)
	if ipv4 {
		question.Question[0].Qtype = dns.TypeA
	}
	for _, server := range p.nameServers() {
		var answer *dns.Msg
		answer, _, err = new(dns.Client).ExchangeContext(ctx, question, server)
		if err != nil {
			continue
		}
		if answer.Rcode != dns.RcodeSuccess && answer.Rcode != dns.RcodeNameError {
			err = &net.DNSError{Err: dns.RcodeToString[answer.Rcode], Name: name}
			continue
		}
		for _, record := range answer.Answer {
			var ip net.IP
			switch record := record.(type) {
			case *dns.A:
				ip = record.A
			case *dns.AAAA:
				ip = record.AAAA
			}
			if address, ok := netip.AddrFromSlice(ip); ok {
				found = append(found, address.Unmap())
			}
		}
		break
	}
	return found, err
}

// systemNameServers falls back on the local machine, as package net does.
func systemNameServers() (servers []string) {
	config, err := dns.ClientConfigFromFile("/etc/resolv.conf")
	if err != nil || len(config.Servers) == 0 {
		return []string{"127.0.0.1:53"}
	}
	for _, host := range config.Servers {
		servers = append(servers, net.JoinHostPort(host, config.Port))
	}
	return servers
}
