apiVersion: v1
kind: Service
metadata:
  {{- include "drover.metadata" . | nindent 2 }}
spec:
  selector:
    {{- include "drover.selector" . | nindent 4 }}
  ports:
    - {name: api, port: 7800, targetPort: api}
