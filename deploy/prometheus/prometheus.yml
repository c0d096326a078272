global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: threadmill
    # A service's name resolves to every replica, so scaling needs no change here.
    dns_sd_configs:
      - names: [producer, fetcher, materializer, notifier]
        type: A
        port: 9100
