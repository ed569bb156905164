// cert-manager's admission webhook. Its own command is in a module that isn't published.
package main

import (
	"github.com/cert-manager/cert-manager/internal/webhook"
	"github.com/cert-manager/cert-manager/pkg/webhook/options"
	"github.com/spf13/pflag"
	"k8s.io/klog/v2"
	ctrl "sigs.k8s.io/controller-runtime"
)

func main() {
	ctrl.SetLogger(klog.Background())
	config, err := options.NewWebhookConfiguration()
	if err != nil {
		klog.Fatal(err)
	}
	options.AddConfigFlags(pflag.CommandLine, config)
	pflag.Parse()

	server, err := webhook.NewCertManagerWebhookServer(klog.Background(), *config)
	if err != nil {
		klog.Fatal(err)
	}
	if err := server.Run(ctrl.SetupSignalHandler()); err != nil {
		klog.Fatal(err)
	}
}
