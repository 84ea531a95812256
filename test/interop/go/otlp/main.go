// Sends one of each instrument with the OpenTelemetry SDK, over "http" or "grpc". The environment has the address.
package main

import (
	"context"
	"log"
	"os"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlpmetric/otlpmetricgrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlpmetric/otlpmetrichttp"
	"go.opentelemetry.io/otel/metric"
	sdk "go.opentelemetry.io/otel/sdk/metric"
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func main() {
	ctx := context.Background()
	var exporter sdk.Exporter
	if os.Args[1] == "grpc" {
		exporter = must(otlpmetricgrpc.New(ctx))
	} else {
		exporter = must(otlpmetrichttp.New(ctx))
	}
	exponential := sdk.Stream{Aggregation: sdk.AggregationBase2ExponentialHistogram{MaxSize: 160, MaxScale: 0}}
	provider := sdk.NewMeterProvider(
		sdk.WithReader(sdk.NewPeriodicReader(exporter)),
		sdk.WithView(sdk.NewView(sdk.Instrument{Name: "blob.size"}, exponential)),
	)

	meter := provider.Meter("app")
	byCard := metric.WithAttributes(attribute.String("pay.method", "card"))
	must(meter.Int64Counter("orders.placed", metric.WithDescription("Orders placed"))).Add(ctx, 3, byCard)
	must(meter.Int64UpDownCounter("carts.open")).Add(ctx, -2)
	must(meter.Float64Gauge("room.heat", metric.WithUnit("Cel"))).Record(ctx, 21.5)
	must(meter.Float64Histogram("rpc.time", metric.WithUnit("s"), metric.WithExplicitBucketBoundaries(1))).Record(ctx, 0.5)
	must(meter.Float64Histogram("blob.size")).Record(ctx, 3)
	if err := provider.Shutdown(ctx); err != nil {
		log.Fatal(err)
	}
}
