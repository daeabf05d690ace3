const TIMEOUT: Duration = Duration::from_secs(5);

impl Psp {
    /// Takes about 900 ms, and up to 8 s at an on-sale.
    pub async fn authorise(&self, card: &Card, cents: i64) -> Result<Authorisation> {
        let body = json!({ "card": card, "amount": cents, "capture": true });
        let response = self.http.post(self.url("charges")).json(&body).timeout(TIMEOUT);
        Ok(response.send().await?.json().await?)
    }
}
