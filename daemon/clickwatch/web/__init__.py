"""The dashboard: one page, fed by ordinary subscribers and by stores."""
