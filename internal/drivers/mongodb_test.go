//go:build linux

package drivers_test

import (
	"fmt"
	"sync"
	"testing"

	"github.com/miekg/dns"
	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"ready.io/readygate/test/servers"
)

// seedLists has the SRV record of each name.
var seedLists sync.Map

// answerDNS finds every host at 127.0.0.1, and gives every seed list the same parameters.
func answerDNS(w dns.ResponseWriter, query *dns.Msg) {
	answer, question := new(dns.Msg).SetReply(query), query.Question[0]
	answer.Authoritative = true
	seeds, _ := seedLists.Load(question.Name)
	if data := map[uint16]any{dns.TypeA: "127.0.0.1", dns.TypeTXT: `"authSource=shop"`, dns.TypeSRV: seeds}[question.Qtype]; data != nil {
		record, _ := dns.NewRR(fmt.Sprint(question.Name, " ", dns.TypeToString[question.Qtype], " ", data))
		answer.Answer = []dns.RR{record}
	}
	_ = w.WriteMsg(answer)
}

func TestMongoDB(t *testing.T) {
	t.Parallel()
	start := func() *servers.Server {
		s := servers.New(t, "mongod")
		s.Start("mongod", "--port", s.Port, "--bind_ip", "127.0.0.1", "--dbpath", s.Dir, "--nounixsocket", "--replSet", "rs0", "--oplogSize", "10")
		return s
	}
	first, second := start(), start()
	anonymous, app := "mongodb://"+first.Address, "mongodb://app:$(PASSWORD)@"+first.Address+"/shop"
	await(t, anonymous, "Starting")
	await(t, "mongodb://"+second.Address, "Starting")
	expect(t, map[string]string{"tcp:" + first.Address: ready, app: "Starting"})

	client, err := mongo.Connect(options.Client().SetHosts([]string{first.Address}).SetDirect(true))
	require.NoError(t, err)
	defer func() { _ = client.Disconnect(t.Context()) }()
	run := func(database string, command bson.D) {
		require.NoError(t, client.Database(database).RunCommand(t.Context(), command).Err())
	}
	run("admin", bson.D{{Key: "replSetInitiate", Value: bson.M{"_id": "rs0", "members": bson.A{
		bson.M{"_id": 0, "host": first.Address}, bson.M{"_id": 1, "host": second.Address, "priority": 0, "votes": 0},
	}}}})
	await(t, anonymous+" role=primary", ready)
	expect(t, map[string]string{app: "LoginRefused"})
	run("shop", bson.D{{Key: "createUser", Value: "app"}, {Key: "pwd", Value: password}, {Key: "roles", Value: bson.A{}}})

	secondary := "mongodb://" + second.Address
	await(t, secondary, ready)
	await(t, secondary+" role=primary", ready)
	seedLists.Store("_mongodb._tcp.db.example.test.", "0 0 "+first.Port+" db-0.example.test.")
	seedLists.Store("_mongodb._tcp.astray.example.test.", "0 0 "+first.Port+" db-0.elsewhere.test.")
	expect(t, map[string]string{
		"mongodb+srv://app:$(PASSWORD)@db.example.test./?tls=false":     ready,
		"mongodb+srv://app:$(PASSWORD)@astray.example.test./?tls=false": "DNSFailed",
		"mongodb+srv://absent.example.test.":                            "NameNotFound",
		app:                                                             ready,
		"mongodb:" + stored(t, "mongodb", "app", first.Address+"/other?authSource=shop&replicaSet=rs0"): ready,
		"mongodb:" + stored(t, "mongodb", "app", first.Address+"/other"):                                "LoginRefused",
		app + " password=$(WRONG)":                         "LoginRefused",
		app + "?authMechanism=DEFAULT":                     ready,
		secondary + "/?replicaSet=rs0":                     ready,
		app + "?replicaSet=other":                          "WrongRole",
		secondary + "/?directConnection=true role=primary": "WrongRole",
	})
}
