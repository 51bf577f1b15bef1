package relay

import (
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"sync/atomic"
	"time"
)

const (
	watchMethod = "/etcdserverpb.Watch/Watch"
	// piecesInFlight is how many pieces of one watch may be on their way before etcd has to wait.
	piecesInFlight = 4096
	lagPrecision   = 20 * time.Millisecond
)

// Etcd is a proxy that can hold back etcd's watch events. Reads and writes pass at once. An API server behind it
// answers as quickly as ever, but authorizes, admits and serves discovery from an older state.
type Etcd struct {
	Address string // of the real one, as HOST:PORT
	lag     atomic.Int64
}

// SetLag also applies to the events that are being held back.
func (e *Etcd) SetLag(lag time.Duration) { e.lag.Store(int64(lag)) }

// Serve returns when the listener is closed.
func (e *Etcd) Serve(listener net.Listener) error {
	var grpc http.Protocols
	grpc.SetUnencryptedHTTP2(true)
	proxy := &httputil.ReverseProxy{
		Rewrite:        func(r *httputil.ProxyRequest) { r.SetURL(&url.URL{Scheme: "http", Host: e.Address}) },
		Transport:      &http.Transport{Protocols: &grpc},
		FlushInterval:  -1,
		ModifyResponse: e.modify,
		ErrorLog:       log.New(io.Discard, "", 0), // every watch that ends would be logged
	}
	return (&http.Server{Handler: proxy, Protocols: &grpc}).Serve(listener)
}

func (e *Etcd) modify(response *http.Response) error {
	// gRPC sends an error as headers that end the stream. The proxy cannot, so they become trailers.
	if response.Header.Get("Grpc-Status") != "" {
		response.Trailer = http.Header{}
		for _, name := range []string{"Grpc-Status", "Grpc-Message"} {
			response.Trailer.Set(name, response.Header.Get(name))
			response.Header.Del(name)
		}
	}
	if response.Request.URL.Path == watchMethod {
		response.Body = e.delayed(response.Body)
	}
	return nil
}

func (e *Etcd) delayed(events io.ReadCloser) io.ReadCloser {
	type piece struct {
		data []byte
		sent time.Time
	}
	line := make(chan piece, piecesInFlight)
	late, writer := io.Pipe()
	go func() {
		defer close(line)
		defer events.Close()
		buffer := make([]byte, 32<<10)
		for {
			n, err := events.Read(buffer)
			line <- piece{append([]byte(nil), buffer[:n]...), time.Now()}
			if err != nil {
				return
			}
		}
	}()
	go func() {
		defer writer.Close()
		for p := range line {
			for time.Since(p.sent) < time.Duration(e.lag.Load()) {
				time.Sleep(lagPrecision)
			}
			_, _ = writer.Write(p.data) // if the reader has gone, the request's end stops the events
		}
	}()
	return late
}
