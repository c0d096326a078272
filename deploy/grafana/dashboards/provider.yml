apiVersion: 1
providers:
  - name: Threadmill
    type: file
    options: { path: /etc/grafana/provisioning/dashboards }
