// Pushes one of each type with the Prometheus client, then deletes the group. Arguments: URL, "protobuf" or "text".
package main

import (
	"errors"
	"log"
	"os"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/push"
	"github.com/prometheus/common/expfmt"
)

func main() {
	jobs := prometheus.NewCounter(prometheus.CounterOpts{
		Name: "jobs_total", Help: "Jobs done", ConstLabels: prometheus.Labels{"note": `a "订"`},
	})
	heat := prometheus.NewGauge(prometheus.GaugeOpts{Name: "heat", Help: "Heat"})
	wait := prometheus.NewHistogram(prometheus.HistogramOpts{Name: "wait", Help: "Wait", Buckets: []float64{1}})
	size := prometheus.NewSummary(prometheus.SummaryOpts{Name: "size", Help: "Size"})
	blob := prometheus.NewHistogram(prometheus.HistogramOpts{Name: "blob", Help: "Blob", NativeHistogramBucketFactor: 2})
	trace := prometheus.Labels{"trace_id": "abc"}
	jobs.(prometheus.ExemplarAdder).AddWithExemplar(2, trace)
	heat.Set(-1.5e-7)
	wait.Observe(0.5)
	size.Observe(3)
	blob.(prometheus.ExemplarObserver).ObserveWithExemplar(3, trace)

	pusher := push.New(os.Args[1], "nightly/eu").Grouping("dir", "/srv/a b").Grouping("shard", "")
	pusher.BasicAuth("token", os.Getenv("TOKEN")).Collector(jobs).Collector(heat).Collector(wait).Collector(size)
	if os.Args[2] == "text" {
		pusher.Format(expfmt.NewFormat(expfmt.TypeTextPlain))
	} else {
		pusher.Collector(blob)
	}
	if err := errors.Join(pusher.Push(), pusher.Delete()); err != nil {
		log.Fatal(err)
	}
}
